package cmd

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sitewarc/archive/fulltext"
	"sitewarc/archive/reader"
	"sitewarc/archive/replay"
	"sitewarc/archive/search"
	"sitewarc/archive/viewer"
)

type serveCmd struct {
	Paths     []string `arg:"" name:"path" help:"An output root, a site directory, a packed copy, or WARC or WACZ files."`
	Listen    string   `default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"Listen at this address (default ${default}); port 0 takes any free one. Whoever can reach it can read the archive."`
	AllowHost []string `placeholder:"NAME" help:"Also answer requests for this host name, such as a proxy's. Repeatable."`
}

func (*serveCmd) Help() string {
	return `Example:

	sitewarc serve ./out

Pages are shown with their scripts off until you choose "Run scripts". No capture
is changed; the first search builds the index that "sitewarc search" uses too.`
}

// Run serves until it is interrupted.
func (c *serveCmd) Run(ctx context.Context, a *app) error {
	host, _, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return fmt.Errorf("--listen %q is not HOST:PORT; write it as 127.0.0.1:8080", c.Listen)
	}
	follower, err := reader.Follow(ctx, c.Paths...)
	if err != nil {
		return err
	}
	defer follower.Close()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen, such as 127.0.0.1:0 for any free port", err)
	}
	index := fulltext.NewBackground(c.Paths...)
	defer index.Close()
	warnings := log.New(a.Stderr, "sitewarc: ", 0)
	replayer := replay.New(follower, func(text string) { warnings.Print(text) })
	server := &http.Server{
		Handler: viewer.New(ctx, viewer.Options{
			Archive: follower, Replay: replayer, ReplayOrigins: http.HandlerFunc(replayer.ServeOrigin),
			Index: index, Compile: compileSearch, Hosts: c.hosts(host),
			Advice: viewer.Advice{
				Failures:  "The same command with --retry-failed tries the failures again.",
				OtherHost: "If that is its name, give it to `sitewarc serve --allow-host`.",
			},
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          warnings,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	a.announce(listener.Addr().(*net.TCPAddr))
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return ctx.Err()
}

func (*serveCmd) interruptedNote() string { return "the server has stopped" }

// hosts returns the names that the server answers to, without ports.
func (c *serveCmd) hosts(listenHost string) (names []string) {
	if listenHost != "" {
		names = append(names, listenHost)
	}
	for _, host := range c.AllowHost {
		names = append(names, (&url.URL{Host: host}).Hostname())
	}
	return names
}

func (a *app) announce(address *net.TCPAddr) {
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "localhost"
	}
	home := "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port)) + "/"
	a.result("listening", struct {
		URL string `json:"url"`
	}{home}, "Serving at "+home+" (Ctrl-C stops it)")
	if !address.IP.IsLoopback() {
		a.notice("there is no password: whoever can reach " + address.String() + " can read the archive")
	}
}

// compileSearch gives the viewer grep's engine.
func compileSearch(q viewer.Query) (viewer.Search, error) {
	searcher, err := search.New(search.Query{
		Pattern: q.Pattern, Fixed: q.Fixed, IgnoreCase: q.IgnoreCase, Visible: q.Visible, MaxLines: q.MaxLines, Ranges: true,
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, r *reader.Reader, captures reader.Captures,
		found func(reader.Capture, viewer.Match) error, failed func(reader.Capture, error),
	) error {
		return searcher.Run(ctx, r, captures, func(c reader.Capture, l search.Line) error {
			m := viewer.Match{Line: l.Text}
			for _, r := range l.Ranges {
				m.Ranges = append(m.Ranges, [2]int{r.Start, r.End})
			}
			return found(c, m)
		}, failed)
	}, nil
}
