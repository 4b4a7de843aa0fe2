package live_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sitewarc/archive/capture"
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

func TestCookiesAreTakenAsBrowsersTakeThem(t *testing.T) {
	cookies := []string{`json={"ok":true}`, "name=José", "user[id]=7", `quoted="a b"`, "bare"}
	w := newWorld(t, "", nil, func(w http.ResponseWriter, r *http.Request) {
		for _, cookie := range cookies {
			w.Header().Add("Set-Cookie", cookie+"; Path=/; HttpOnly")
		}
		w.Header().Add("Set-Cookie", "old=1; Max-Age=0")
		fmt.Fprint(w, r.Header.Get("Cookie"))
	})
	w.get(w.Fetcher, "/")
	if _, got := w.get(w.Fetcher, "/"); got != strings.Join(cookies, "; ") {
		t.Errorf("sent %s", got)
	}
}

func TestEchoedSecretsAreRedacted(t *testing.T) {
	header := record.Fields{{Name: "Cookie", Value: "sid=c00k1e; lang=en"}, {Name: "X-Member", Value: "m3mb3r"}}
	w := newWorld(t, "ann:p%40ss@", header, func(w http.ResponseWriter, r *http.Request) {
		maps.Copy(w.Header(), http.Header{
			"Location": {"http://ann:p%40ss@" + r.Host + "/en/?lang=en&p=p%40ss"}, "X-Echo": {r.Header.Get("Cookie")},
			"Authorization": {"Bearer r3n3w3d"}, "X-Auth-Token": {"0123456789abcdefXYZ"}, "X-Member": {"n3w"},
			"Link": {"</next/0123456789abcdefXYZ>"}, "X-Debug": {r.Header.Get("Authorization") + " m3mb3r"},
		})
	})
	x, _ := w.get(w.Fetcher, "/")
	stored := string(x.Draft.Request) + string(x.Head.Bytes())
	for _, secret := range []string{"p%40ss", "YW5uOnBAc3M", "c00k1e", "m3mb3r", "r3n3w3d", "abcdefXYZ", "n3w"} {
		if strings.Contains(stored, secret) {
			t.Errorf("%s is in\n%s", secret, stored)
		}
	}
	if !strings.Contains(stored, "/en/?lang=en&p=REDACTED\r\n") {
		t.Errorf("more than secrets went from\n%s", stored)
	}
}

func TestABodyAFewBytesShortIsTruncated(t *testing.T) {
	w := newWorld(t, "", nil, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "103")
		fmt.Fprintf(w, "%100s", "")
	})
	if _, err := w.Get(t.Context(), polite.Request{URL: w.url}, nil); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("before the last attempt: %v", err)
	}
	x, err := w.Get(t.Context(), polite.Request{URL: w.url, AcceptShort: true}, nil)
	if err != nil || x.Draft.Truncated != live.CutByDisconnect || x.Payload.Size() != 100 {
		t.Errorf("at the last: %+v, %v", x, err)
	}
}

// slowBody gives so many bytes a second, in the time of a synctest bubble.
type slowBody struct{ rate, left int }

func (b *slowBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	n := min(len(p), b.rate, b.left)
	time.Sleep(time.Second * time.Duration(n) / time.Duration(b.rate))
	b.left -= n
	return n, nil
}

func TestOnlyEndlessAndDrippedBodiesAreCut(t *testing.T) {
	const endless = math.MaxInt
	for name, test := range map[string]struct {
		contentType string
		length      int64
		body        slowBody
		cutWithin   time.Duration // 0 if it must arrive whole
	}{
		"radio":               {"audio/mpeg", wire.UntilClose, slowBody{16_000, endless}, 40 * time.Second},
		"radio with a length": {"audio/aac", math.MaxInt64, slowBody{16_000, endless}, 40 * time.Second},
		"events":              {"text/event-stream", wire.Chunked, slowBody{1, endless}, 15 * time.Second},
		"dripped page":        {"text/html", 1 << 20, slowBody{10, endless}, 70 * time.Second},
		"endless log":         {"text/plain", wire.Chunked, slowBody{1000, endless}, 31 * time.Minute},
		"song by dial-up":     {"audio/mpeg", 3e6, slowBody{4000, 3e6}, 0},
		"unsized download":    {"application/zip", wire.Chunked, slowBody{10_000, 3e6}, 0},
		"unsized video":       {"video/mp4", wire.Chunked, slowBody{300_000, 12e6}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			head := &record.HTTPHead{Status: http.StatusOK, Fields: record.Fields{{Name: "Content-Type", Value: test.contentType}}}
			start := time.Now()
			receiver := live.Receiver{Builder: capture.Builder{TempDir: t.TempDir()}, Timeout: 30 * time.Second}
			x, err := receiver.Receive("", "http://site.example/", &wire.Response{Head: head, Body: io.NopCloser(&test.body), Length: test.length})
			if err != nil {
				t.Fatal(err)
			}
			defer x.Close()
			if cut := x.Draft.Truncated == live.CutByTime; cut != (test.cutWithin > 0) || cut && time.Since(start) > test.cutWithin {
				t.Errorf("%s: truncated is %q after %v", name, x.Draft.Truncated, time.Since(start))
			}
		})
	}
}
