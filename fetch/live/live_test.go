package live_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wire"
)

// world is a fetcher, and the server that is its seed.
type world struct {
	*testing.T
	*live.Fetcher
	url string
}

func newWorld(t *testing.T, user string, header record.Fields, handler http.HandlerFunc) world {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	seed, err := scope.ParseSeed("http://" + user + server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	s, err := site.Open(t.Context(), t.TempDir(), site.Options{})
	if err != nil {
		t.Fatal(err)
	}
	client := &polite.Client{Transport: &wire.Transport{}, UserAgent: "test", Timeout: time.Minute}
	t.Cleanup(func() {
		client.Transport.CloseIdle()
		s.Close(context.Background())
	})
	return world{t, &live.Fetcher{Client: client, Site: s, Source: "test", Session: live.NewSession(seed, header, nil)}, server.URL}
}

func (w world) get(fetcher *live.Fetcher, path string) (*live.Exchange, string) {
	w.Helper()
	exchange, err := fetcher.Get(w.Context(), polite.Request{URL: w.url + path}, nil)
	if err != nil {
		w.Fatal(err)
	}
	defer exchange.Close()
	body, _ := io.ReadAll(exchange.Payload.Reader())
	return exchange, string(body)
}

func TestAnAnonymousRequestIsApartFromTheMember(t *testing.T) {
	header := record.Fields{{Name: "X-Key", Value: "k"}, {Name: "Cookie", Value: "given=1"}, {Name: "Accept-Language", Value: "de"}}
	w := newWorld(t, "u:p@", header, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid="+r.URL.RawQuery)
		fmt.Fprint(w, r.Header["Authorization"], r.Header["X-Key"], r.Header["Cookie"], r.Header["Accept-Language"])
	})
	w.get(w.Fetcher, "/?member")
	for _, want := range []string{"[] [] [] [de]", "[] [] [sid=guest] [de]"} {
		if _, got := w.get(w.Anonymous(), "/?guest"); got != want {
			t.Errorf("an anonymous request sent %s, want %s", got, want)
		}
	}
	if _, got := w.get(w.Fetcher, "/"); got != "[Basic dTpw] [k] [given=1; sid=member] [de]" {
		t.Errorf("the member then sent %s", got)
	}
}
