package cmd_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/cmd"
)

// recordingProxy is a running `sitewarc record`, and a client that uses it.
type recordingProxy struct {
	*testing.T
	site, ca, address string
	client            *http.Client
	process           *exec.Cmd
	stderr            bytes.Buffer
}

func startRecord(t *testing.T, site string, flags ...string) *recordingProxy {
	if runtime.GOOS == "windows" {
		t.Skip("the proxy is stopped with a Unix signal")
	}
	p := &recordingProxy{T: t, site: site}
	args := append([]string{"record", "--into", site, "--listen", "127.0.0.1:0", "--ca-dir", site + "-ca", "--json"}, flags...)
	p.process = exec.CommandContext(t.Context(), "sitewarc", args...)
	p.process.Stderr, p.process.Env = &p.stderr, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	stdout, _ := p.process.StdoutPipe()
	if err := p.process.Start(); err != nil {
		t.Fatal(err)
	}
	var listening struct{ Type, URL, CA string }
	if err := json.NewDecoder(stdout).Decode(&listening); err != nil || listening.Type != "listening" {
		t.Fatal(listening, err)
	}
	via, _ := url.Parse(listening.URL)
	certificate, _ := os.ReadFile(listening.CA)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	p.ca, p.address, p.client = listening.CA, via.Host, &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyURL(via), TLSClientConfig: &tls.Config{RootCAs: roots}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return p
}

// ask returns a reply as "200 body". Header is names and values in turn.
func (p *recordingProxy) ask(method, url, body string, header ...string) string {
	req, _ := http.NewRequest(method, url, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	got, err := io.ReadAll(resp.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", resp.StatusCode, got)
}

func (p *recordingProxy) expect(got string, want ...string) {
	p.Helper()
	for _, text := range want {
		if unwanted, not := strings.CutPrefix(text, "!"); strings.Contains(got, unwanted) == not {
			p.Errorf("want %q in:\n%.3000s", text, got)
		}
	}
}

func (p *recordingProxy) stop() {
	p.Helper()
	_ = p.process.Process.Signal(os.Interrupt)
	if err := p.process.Wait(); err != nil {
		p.Fatal(err, &p.stderr)
	}
	p.run("verify", p.site)
}

func (p *recordingProxy) run(args ...string) string {
	p.Helper()
	var out strings.Builder
	if code := cmd.Run(p.Context(), args, cmd.Env{Stdout: &out, Stderr: &out}); code != 0 {
		p.Fatalf("%q exited with %d: %s", args, code, &out)
	}
	return out.String()
}

// everything returns the content of all the site's files, uncompressed.
func (p *recordingProxy) everything() string {
	var all bytes.Buffer
	_ = filepath.WalkDir(p.site, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		if unzipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
			content, _ = io.ReadAll(unzipped)
		}
		all.Write(content)
		return nil
	})
	return all.String()
}

// startOrigin starts a server that counts its requests, and by default echoes them.
func startOrigin(t *testing.T, start func(http.Handler) *httptest.Server, routes map[string]http.HandlerFunc) (string, *atomic.Int32) {
	asked := new(atomic.Int32)
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		if route := routes[r.URL.Path]; route != nil {
			route(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, r.URL.Path, time.Time{}, strings.NewReader(fmt.Sprint(r.Method, " ", r.URL.Path, " ", len(body))))
	}))
	t.Cleanup(server.Close)
	return server.URL, asked
}

func TestRecordStoresEveryMethodWithoutCredentials(t *testing.T) {
	t.Parallel()
	origin, _ := startOrigin(t, httptest.NewTLSServer, map[string]http.HandlerFunc{"/login": func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=SECRET0123456789ab")
		w.Header().Set("X-Echo", r.Header.Get("Cookie")+" "+r.FormValue("password"))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"user": "ann", "access_token": "SECRET-1"}`)
	}})
	p := startRecord(t, filepath.Join(t.TempDir(), "site"), "--allow-private", "--insecure")
	var parts bytes.Buffer
	form := multipart.NewWriter(&parts)
	_ = form.WriteField("wpEditToken", "SECRET-2")
	_ = form.WriteField("title", "Tides")
	form.Close()
	p.expect(p.ask("POST", origin+"/login", "user=ann&password=SECRET%203", "Content-Type", "application/x-www-form-urlencoded",
		"Cookie", "a=SECRET4; b=SECRET5", "Authorization", "Bearer SECRET-6"), "200 ", "SECRET-1")
	p.expect(p.ask("POST", origin+"/edit", parts.String(), "Content-Type", form.FormDataContentType()), "200 POST /edit")
	p.expect(p.ask("PUT", origin+"/api", `{"a": "\"b\":", "user": {"password": "SECRET-7"}, "pageToken": "p2"}`), "200 PUT /api 68")
	p.expect(p.ask("DELETE", origin+"/api?access_token=SECRET-8", "", "X-Api-Key", "SECRET-9"), "200 DELETE")
	p.expect(p.ask("GET", origin+"/?t=1&PHPSESSID=SECRET0123456789", "", "Cookie", "PHPSESSID=SECRET0123456789"), "200 GET /")
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, "<login><Password>SECRET-0</Password></login>")
	zipper.Close()
	p.expect(p.ask("POST", origin+"/soap", zipped.String(), "Content-Encoding", "gzip"), "200 POST /soap")
	p.expect(p.ask("HEAD", origin+"/a.css", ""), "200 ")
	p.expect(p.ask("GET", origin+"/a.css", "", "If-None-Match", `"1"`), "200 GET /a.css")
	p.expect(p.ask("GET", origin+"/a.png", ""), "200 GET /a.png")
	p.stop()

	p.expect(p.everything(), "!SECRET", "!PRIVATE KEY", "user=ann&password=REDACTED", "\r\n\r\nTides\r\n", `"pageToken": "p2"`,
		"Cookie: a=REDACTED; b=REDACTED", "DELETE /api?access_token=REDACTED HTTP/1.1", `"user": "ann"`, "<Password>REDACTED</Password>")
	p.expect(p.run("cat", p.site, origin+"/a.css"), "GET /a.css")
	p.expect(p.run("ls", p.site, "--collections", "media"), "/a.png", "!/a.css")
	if hosts, err := layout.Dir(p.site).ReadLogins(); err != nil || len(hosts) != 1 || "https://"+hosts[0] != origin {
		t.Errorf("the site's logins are %q, %v", hosts, err)
	}
	if info, err := os.Stat(filepath.Join(filepath.Dir(p.ca), "ca-key.pem")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key is %v, %v", info, err)
	}
}

func TestRecordGuardsByDefault(t *testing.T) {
	t.Parallel()
	origin, asked := startOrigin(t, httptest.NewTLSServer, nil)
	site := filepath.Join(t.TempDir(), "site")
	p := startRecord(t, site)
	p.expect(p.ask("GET", origin, ""), "403 sitewarc: not a public address")
	p.stop()
	p.expect(p.stderr.String(), "--allow-private")
	p = startRecord(t, site, "--allow-private")
	p.expect(p.ask("GET", origin, ""), "502 sitewarc: ", "certificate")
	p.stop()
	p.expect(p.stderr.String(), "--insecure")
	if asked.Load() != 0 {
		t.Error("the server was asked")
	}
}

func TestRecordChoosesWhatToStoreAndReuse(t *testing.T) {
	t.Parallel()
	origin, asked := startOrigin(t, httptest.NewServer, map[string]http.HandlerFunc{
		"/down": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "later", http.StatusServiceUnavailable) },
	})
	site := filepath.Join(t.TempDir(), "site")
	p := startRecord(t, site, "--allow-private", "--exclude", "bank", "--collections", "content,media")
	for _, path := range []string{"/page", "/gone", "/a.png", "/bank", "/a.css"} {
		p.expect(p.ask("GET", origin+path, ""), "200 GET "+path)
	}
	p.expect(p.ask("GET", origin+"/down", ""), "503 later")
	p.stop()
	p.expect(p.run("ls", site), "/page", "/a.png", "!/a.css", "!/down")
	p.expect(p.everything(), "!bank", `"reason":"HTTP 503"`)
	p.run("remove", site, origin+"/gone", "--yes")

	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) // a capture is a URL and a second
	p = startRecord(t, site, "--allow-private", "--reuse", "media,style")
	asked.Store(0)
	for _, path := range []string{"/page", "/gone", "/a.png"} {
		p.expect(p.ask("GET", origin+path, ""), "200 GET "+path)
	}
	p.stop()
	if asked.Load() != 2 {
		t.Errorf("the server got %d requests", asked.Load())
	}
	p.expect(p.run("ls", site), "!/gone")
	p.expect(p.everything(), "WARC-Type: revisit")
}

func TestRecordStreams(t *testing.T) {
	t.Parallel()
	seen, whole := make(chan struct{}), make(chan struct{})
	origin, _ := startOrigin(t, httptest.NewServer, map[string]http.HandlerFunc{
		"/slow": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, "first")
			_ = http.NewResponseController(w).Flush()
			<-seen
			fmt.Fprint(w, "last")
		},
		"/film.mp4": func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "film.mp4", time.Time{}, strings.NewReader("0123456789"))
			if r.Header.Get("Range") == "" {
				close(whole)
			}
		},
		"/socket": func(w http.ResponseWriter, _ *http.Request) {
			conn, buffered, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
			_, _ = io.CopyN(conn, buffered, 4)
		},
	})
	p := startRecord(t, filepath.Join(t.TempDir(), "site"), "--allow-private")
	p.expect(p.ask("GET", origin+"/film.mp4", "", "Range", "bytes=2-4"), "206 234")
	<-whole

	resp, err := p.client.Get(origin + "/slow")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body := bufio.NewReader(resp.Body)
	first, _ := body.ReadString('\n')
	close(seen)
	rest, _ := io.ReadAll(body)
	p.expect(first+string(rest), "first\nlast")

	conn, err := net.Dial("tcp", p.address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\n\r\nGET /odd?%%zz HTTP/1.1\r\nx-b: 1\r\nX-A: 2\r\n\r\n", strings.TrimPrefix(origin, "http://"))
	fmt.Fprint(conn, "GET /socket HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nping")
	replies, _ := io.ReadAll(conn)
	p.expect(string(replies), "GET /odd", "HTTP/1.1 101", "\r\n\r\nping")
	p.stop()
	p.expect(p.stderr.String(), `"type":"unrecorded"`, "WebSocket")
	p.expect(p.everything(), "GET /odd?%zz HTTP/1.1", "x-b: 1\r\nX-A: 2\r\n", "first\nlast", "!206 Partial")
	p.expect(p.run("cat", p.site, origin+"/film.mp4"), "0123456789")
}

func TestWhatAClientGotWholeSurvivesAKill(t *testing.T) {
	t.Parallel()
	origin, _ := startOrigin(t, httptest.NewServer, nil)
	p := startRecord(t, filepath.Join(t.TempDir(), "site"), "--allow-private", "--warc-size", "20KB")
	var answered sync.Map
	var next atomic.Int32
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for {
				n := next.Add(1)
				if n == 100 {
					_ = p.process.Process.Kill()
				}
				url := fmt.Sprintf("%s/%d.html", origin, n)
				if !strings.HasPrefix(p.ask("GET", url, ""), "200 ") {
					return
				}
				answered.Store(url, true)
			}
		})
	}
	clients.Wait()
	_ = p.process.Wait() // killed
	startRecord(t, p.site).stop()
	listed := p.run("ls", p.site)
	for url := range answered.Range {
		p.expect(listed, url.(string))
	}
	if next.Load() < 100 {
		t.Errorf("it failed after %d requests: %s", next.Load(), &p.stderr)
	}
}
