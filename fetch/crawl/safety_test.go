package crawl_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestCredentialsStayWithTheSeedAndOutOfTheArchive(t *testing.T) {
	const (
		password = "password-of-the-url"
		token    = "token-of-the-header"
		session  = "0123456789abcdef0123456789abcdef"
		renewed  = "cookie-set-by-the-site"
	)
	basic := base64.StdEncoding.EncodeToString([]byte("ann:" + password))
	board := pages{
		"/": `<img src="http://cdn.example/a.png"><img src="http://sub.forum.example/b.png"><img src="http://forum.example:81/c.png">` +
			`<img src="/away.png"><img src="/logout.php">` + links("/broken", "/renew"),
		"/away.png": "-> http://cdn.example/d.png",
	}
	renew := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "fresh="+renewed+"; Domain=forum.example; Path=/")
		w.Header().Set("X-Echo", token)
		html(w, "%s", links("/after"))
	}
	inWorld(t, except(except(board, "/renew", renew), "/broken", status(http.StatusBadGateway)), func(w *world) {
		w.check(os.WriteFile("cookies.txt", []byte(".forum.example\tTRUE\t/\tFALSE\t0\tsid\t"+session+"\ncdn.example\tFALSE\t/\tFALSE\t0\tcdn\t"+session), 0o600))
		const line = "crawl --output out --cookies cookies.txt --header X-Token:~" + token + " --seed http://ann:" + password + "@" + host + "/"
		printed := w.run(2, line, "may hold private text")
		last := w.requests("/after")[0].header
		if last.Get("Authorization") != "Basic "+basic || last.Get("X-Token") != token || last.Get("Cookie") != "sid="+session+"; fresh="+renewed {
			w.Errorf("the seed's host got %v", last)
		}
		others := slices.Concat(w.requests("http"), w.requests(":81"), w.requests("/logout"))
		printed += w.run(2, line+" --refresh --json") + w.written()
		w.expectIn(printed, "Authorization: REDACTED\r\n", "X-Token: REDACTED\r\n", "Cookie: sid=REDACTED; fresh=REDACTED\r\n",
			"Set-Cookie: fresh=REDACTED; Domain=forum.example; Path=/\r\n")
		w.expectIn(fmt.Sprint(others), "a.png", "b.png", "c.png", "d.png")
		for _, secret := range []string{password, basic, token, session, renewed} {
			if strings.Contains(printed, secret) {
				w.Errorf("%s was printed or written", secret)
			}
			if strings.Contains(fmt.Sprint(others), secret) {
				w.Errorf("%s went to another host", secret)
			}
		}
	})
}

// The page is stored as it was sent, so the session id is in that one place.
func TestLinksThatHoldACredential(t *testing.T) {
	const session = "0123456789abcdef0123456789abcdef"
	inWorld(t, pages{"/": links("/a?t=1&sid="+session, "/b?key="+session, "http://cdn.example/"+session+".png"), "/a?t=1": ""}, func(w *world) {
		printed := w.run(0, crawl+"--header Cookie:~sid="+session, "credentials 2")
		w.expectRequests("", "/robots.txt", "/sitemap.xml", "/", "/a?t=1")
		if n := strings.Count(printed+w.written(), session); n != 3 {
			w.Errorf("the session id occurs %d times, want only the page's 3", n)
		}
	})
}

func TestARenewedSessionIsRedactedToo(t *testing.T) {
	const session = "f0e1d2c3b4a5968778695a4b3c2d1e0f"
	board := pages{"/": links("/u/margaret_smith") + `<img src="/private.png">`, "/u/margaret_smith": "", "/private.png": picture, "/login": ""}
	inWorld(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, stranger := r.Cookie("remember")
		switch _, lapsed := r.Cookie("bb_sid"); {
		case stranger != nil && r.URL.Path == "/private.png":
			http.Redirect(w, r, "/login", http.StatusFound)
		case stranger == nil && lapsed != nil && r.URL.Path == "/":
			http.SetCookie(w, &http.Cookie{Name: "bb_sid", Value: session})
			pages{"/": "-> /?sid=" + session}.ServeHTTP(w, r)
		default:
			board.ServeHTTP(w, r)
		}
	}), func(w *world) {
		w.run(0, crawl)
		printed := w.run(0, crawl+"--refresh --header Cookie:~remember=0123456789abcdef;~username=margaret_smith")
		if strings.Contains(printed+w.written(), session) {
			w.Error("the session id was printed or written")
		}
		w.expectRequests("/u/", "/u/margaret_smith")
		w.expectRequests("/?")
		w.expectCaptures(host+"/private.png", "302 /private.png", "200 /private.png")
		w.expectIn(w.run(0, "cat out "+home+"/"), "private.png")
	})
}

func TestALiveStreamIsOnlySampled(t *testing.T) {
	webcam := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
		for ; r.Context().Err() == nil && http.NewResponseController(w).Flush() == nil; time.Sleep(time.Second) {
			fmt.Fprint(w, "--frame\r\n")
		}
	}
	inWorld(t, except(pages{"/": `<img src="/cam">`}, "/cam", webcam), func(w *world) {
		w.run(0, crawl, "is a live stream")
		w.expectIn(w.written(), "WARC-Truncated: time\r\n")
		time.Sleep(time.Minute) // for the handler's last frame
	})
}

func TestPagesCannotLeadToPrivateAddresses(t *testing.T) {
	board := pages{
		"/": `<img src="http://inside.example/a.png"><img src="/b.png"><img src="http://127.0.0.1:81/c.png"><iframe src="http://0x7f.1:81/d"></iframe>` +
			`<img src="http://cdn.example/e.png"><img src="http://forum.example:81/f.png">`,
		"/b.png":      "-> http://inside.example/b.png",
		"/robots.txt": "Sitemap: http://inside.example/map.xml",
	}
	inWorld(t, board, func(w *world) {
		w.addresses[host], w.addresses["inside.example"] = []string{"127.0.0.1"}, []string{"192.0.2.7", "::ffff:127.0.0.1"}
		w.serve("cdn.example", pages{"/robots.txt": "-> http://inside.example/robots.txt", "/e.png": picture})
		dial := w.dial
		w.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			// A third party is dialled by the address that was judged, and not by name.
			if address != host+":80" && address != "192.0.2.1:80" {
				w.Errorf("%s was dialled", address)
			}
			return dial(ctx, network, address)
		}
		w.run(0, crawl, "0 failed, 6 missing")
		w.expectRequests("http", "http://cdn.example/robots.txt", "http://cdn.example/e.png")
		w.expectIn(w.read(siteDir+"/logs/missing.jsonl"), "inside.example is at 127.0.0.1; --allow-private permits it")

		w.dial = dial
		w.run(0, crawl+"--allow-private")
		w.expectCaptures("inside.example", "404 http://inside.example/a.png", "404 http://inside.example/b.png", "404 http://inside.example/map.xml")
	})
}

func TestEndlessResponseIsTruncated(t *testing.T) {
	endless := func(w http.ResponseWriter, _ *http.Request) {
		html(w, "%s", links("/after"))
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat("more ", 1000))
		}
	}
	inWorld(t, except(pages{"/": links("/endless"), "/after": ""}, "/endless", endless), func(w *world) {
		w.run(0, crawl+"--max-body-size 50KB", "is cut at the limit of --max-body-size")
		w.expectIn(w.written(), "WARC-Truncated: length\r\n", "Content-Length: 50000\r\n")
		w.expectCaptures(host+"/after", "200 /after")
		w.run(0, "verify out")
	})
}

func TestAFileThatIsCutAtTheLimitIsWorkLeft(t *testing.T) {
	film := func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "video/mp4")
		out.Header().Set("ETag", `"1"`)
		_, _ = out.Write(make([]byte, 60_000))
	}
	inWorld(t, except(pages{"/": links("/film.mp4")}, "/film.mp4", film), func(w *world) {
		for _, flags := range []string{"", "--refresh"} {
			w.run(0, crawl+"--max-body-size 50KB "+flags, "Incomplete: only the start of 1 large file")
			w.run(0, crawl+"--max-body-size 50KB --json", `"complete":false`, `"truncated":1`)
		}
		w.run(0, crawl+"--max-body-size 60KB --json", `"complete":true`, `"downloaded":1`)
		w.expectIn(w.written(), "Content-Length: 60000\r\n")
	})
}

func TestSeedThatRedirectsToTLS(t *testing.T) {
	board := pages{"/": links(home + "/a"), "/a": ""}
	w := newWorld(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil {
			http.Redirect(w, r, "https://"+host+r.RequestURI, http.StatusMovedPermanently)
		} else {
			board.ServeHTTP(w, r)
		}
	}))
	plain, secure := httptest.NewServer(w), httptest.NewUnstartedServer(w)
	defer plain.Close()
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	w.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		server := plain
		if strings.HasSuffix(address, ":443") {
			server = secure
		}
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	w.run(1, crawl+"--rate 0", "--insecure accepts any certificate")
	w.expectRequests("https")
	w.run(0, crawl+"--rate 0 --insecure")
	w.expectCaptures(host+"/a", "200 https://forum.example/a")
}
