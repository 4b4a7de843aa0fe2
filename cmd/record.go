package cmd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fetch/browser"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/proxy"
	"sitewarc/fetch/wire"
)

type recordCmd struct {
	Into    string              `required:"" placeholder:"SITE" group:"Proxy:" help:"Site directory to record into; it is made if need be."`
	Listen  string              `default:"127.0.0.1:8090" placeholder:"HOST:PORT" group:"Proxy:" help:"Listen at this address (default: ${default}); port 0 takes any free one."`
	Open    bool                `group:"Proxy:" help:"Start a browser with a fresh profile that uses the proxy, and stop when it is closed."`
	Browser browserProgramFlags `embed:"" group:"Proxy:"`
	CADir   string              `name:"ca-dir" placeholder:"PATH" group:"Proxy:" help:"Keep the certificate authority here (default: in your configuration folder)."`

	Include     patterns            `placeholder:"RE" group:"Storing:" help:"Store only URLs that match. Repeatable."`
	Exclude     patterns            `placeholder:"RE" group:"Storing:" help:"Store no URLs that match. Repeatable."`
	Collections []layout.Collection `placeholder:"LIST" group:"Storing:" help:"Store only these of content, media and style."`
	Reuse       []layout.Collection `placeholder:"LIST" group:"Storing:" help:"Answer from the site what these collections hold, as in media,style."`
	Site        siteFlags           `embed:"" group:"Storing:"`
	MaxBodySize byteSize            `default:"4GB" placeholder:"SIZE" group:"Storing:" help:"Store at most this much of a response (default: ${default})."`

	AllowPrivate bool    `group:"Servers:" help:"Let clients reach loopback, private and link-local addresses."`
	Insecure     bool    `group:"Servers:" help:"Accept any TLS certificate, and TLS 1.0."`
	Timeout      seconds `default:"120" placeholder:"SECONDS" group:"Servers:" help:"How long a server may stay silent (default: ${default})."`
}

func (*recordCmd) Help() string {
	return `Examples:

	sitewarc record --into out/forum.example --open
	sitewarc record --into out/forum.example --reuse media,style

It is an HTTP and HTTPS proxy that stores what passes through it, without cookies, passwords and tokens. Ctrl-C stops it.`
}

// Run records until it is interrupted, which is its normal end.
func (c *recordCmd) Run(ctx context.Context, a *app) error {
	if err := c.check(); err != nil {
		return err
	}
	authority, err := c.authority()
	if err != nil {
		return fmt.Errorf("cannot keep the certificate authority: %w; name a folder for it with --ca-dir", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen, such as 127.0.0.1:0 for any free port", err)
	}
	defer listener.Close()
	s, err := site.Open(ctx, c.Into, c.Site.options(a))
	if err != nil {
		return fmt.Errorf("cannot write the site: %w", err)
	}
	var counts proxy.Counts
	if err = s.BeginRun(); err == nil {
		counts, err = c.record(ctx, a, s, listener, authority)
		s.EndRun(counts.Run)
	}
	if err := errors.Join(err, s.Close(context.WithoutCancel(ctx))); err != nil {
		a.printError(err) // even after an interrupt
		return exitCode(exitError)
	}
	printRecording(a.console, c.Into, s.LastReport(), counts.Reused)
	return nil
}

func (*recordCmd) interruptedNote() string { return "the proxy has stopped" }

func (c *recordCmd) check() (err error) {
	if c.Into == "" {
		return errors.New("name the site directory with --into SITE")
	}
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return fmt.Errorf("--listen %q is not HOST:PORT; write it as 127.0.0.1:8090", c.Listen)
	}
	if c.Open {
		if c.Browser.BrowserPath, err = browser.Find(c.Browser.BrowserPath); err != nil {
			return browserAdvice(err)
		}
	}
	return wire.CheckProxyEnv(os.Getenv)
}

// authority lives outside the site, so that no copy of that can hold its key.
func (c *recordCmd) authority() (*proxy.Authority, error) {
	config, err := os.UserConfigDir()
	if err != nil && c.CADir == "" {
		return nil, err
	}
	dir, dirErr := filepath.Abs(cmp.Or(c.CADir, filepath.Join(config, "sitewarc")))
	into, intoErr := filepath.Abs(c.Into)
	if err := cmp.Or(dirErr, intoErr); err != nil {
		return nil, err
	}
	if inside, err := filepath.Rel(into, dir); err == nil && filepath.IsLocal(inside) {
		return nil, fmt.Errorf("%s is inside the site, so its key would be copied with that", dir)
	}
	return proxy.OpenAuthority(dir)
}

func (c *recordCmd) record(ctx context.Context, a *app, s *site.Site, listener net.Listener, authority *proxy.Authority) (proxy.Counts, error) {
	address := listener.Addr().(*net.TCPAddr)
	recording := proxy.NewRecording(s, proxy.Options{
		Authority: authority, Timeout: time.Duration(c.Timeout), AllowPrivate: c.AllowPrivate,
		Transport: &wire.Transport{
			Dial: a.Dial, Resolve: a.Resolve, Proxy: upstreamProxy(address), TLS: &tls.Config{InsecureSkipVerify: c.Insecure},
		},
		Include: c.Include, Exclude: c.Exclude, Collections: c.Collections, Reuse: c.Reuse, MaxBodySize: int64(c.MaxBodySize),
		Observer: &recordObserver{console: a.console, ca: authority.Path},
	})
	proxyURL := c.announce(a, address, authority.Path)

	ctx, stop := context.WithCancel(ctx)
	var window sync.WaitGroup
	var windowErr error
	if c.Open {
		window.Go(func() {
			defer stop()
			if err := browser.RunWindow(ctx, c.Browser.BrowserPath, c.Browser.BrowserArg, proxyURL, authority); err != nil {
				windowErr = browserAdvice(err)
			}
		})
	}
	stopProgress := showRecording(a.console, recording)
	err := recording.Serve(ctx, listener)
	stopProgress()
	stop()
	window.Wait()
	return recording.Counts(), errors.Join(err, windowErr)
}

// upstreamProxy follows the proxy variables, unless they name this proxy, as they do in a
// shell that has been set up for its clients.
func upstreamProxy(own *net.TCPAddr) func(*url.URL) (*url.URL, error) {
	fromEnv := wire.ProxyFromEnv(os.Getenv)
	return func(u *url.URL) (*url.URL, error) {
		via, err := fromEnv(u)
		if via != nil && via.Port() == strconv.Itoa(own.Port) && (polite.IsLoopback(via.String()) || via.Host == own.String()) {
			return nil, nil
		}
		return via, err
	}
}

// announce says where the proxy is and how to trust it, and returns its URL.
func (c *recordCmd) announce(a *app, address *net.TCPAddr, ca string) string {
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	proxyURL := "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
	a.result("listening", struct {
		URL string `json:"url"`
		CA  string `json:"ca"`
	}{proxyURL, ca}, "Recording into "+c.Into+", as the HTTP and HTTPS proxy "+proxyURL+" (Ctrl-C stops it)")
	if !c.Open {
		a.hint("For HTTPS, a client must trust " + ca + ". Import that as an authority into a browser profile")
		a.hint("that you use only for recording, or use --open to get one. A program takes it as a flag:")
		a.hint("  curl --proxy " + proxyURL + " --cacert " + shellWord(ca) + " URL")
	}
	if !address.IP.IsLoopback() {
		a.notice("there is no password: whoever can reach " + address.String() + " can browse through this machine, and add to the site")
	}
	return proxyURL
}

// showRecording prints the counts whenever they have changed, every few seconds.
func showRecording(c *console, recording *proxy.Recording) (stop func()) {
	ticker, stopped := time.NewTicker(5*time.Second), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for shown := ""; ; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			counts := recording.Counts()
			if line := recordingOutcomes(counts.Run, counts.Reused); line != shown && counts.BytesWritten > 0 {
				shown = line
				c.progress("progress", counts, line)
			}
		}
	})
	return func() {
		ticker.Stop()
		close(stopped)
		running.Wait()
	}
}

func recordingOutcomes(run site.Run, reused int) string {
	return fmt.Sprintf("%s, %s, %d reused, %d skipped, %d not recorded; %s written",
		count(run.Downloaded, "capture"), count(run.Revisits, "revisit"), reused, run.Skipped, run.Missing, size(run.BytesWritten))
}

func printRecording(c *console, dir string, report site.Report, reused int) {
	lines := []string{dir + ": " + recordingOutcomes(report.Run, reused)}
	if report.Missing > 0 {
		lines = append(lines, "  What was not recorded is listed in "+layout.Dir(dir).Missing()+".")
	}
	c.summary("summary", struct {
		Site string `json:"site"`
		site.Report
		Reused int `json:"reused"`
	}{dir, report, reused}, lines...)
	if report.Totals.Captures > 0 {
		c.hint("To look at what was saved: sitewarc serve " + shellWord(dir))
	}
}

// recordObserver prints what a recording cannot do, and the way out.
type recordObserver struct {
	*console
	ca         string
	distrusted sync.Once
}

func (o *recordObserver) Unrecorded(url string, why error) {
	reason := why.Error()
	switch {
	case errors.Is(why, wire.ErrNotPublic):
		reason += "; --allow-private permits it"
	case wire.NeedsInsecure(why):
		reason += "; --insecure accepts it"
	}
	o.problem("unrecorded", struct {
		URL    string `json:"url"`
		Reason string `json:"reason"`
	}{url, reason}, "not recorded: "+url+": "+reason)
}

func (o *recordObserver) Truncated(url, reason string) {
	o.notice("only the start of " + url + " is stored: " + map[string]string{
		live.CutBySize:       "it is over --max-body-size",
		live.CutByTime:       "it is a live stream, or comes very slowly",
		live.CutByDisconnect: "it broke off",
	}[reason])
}

func (o *recordObserver) Distrusted(host string) {
	o.distrusted.Do(func() { o.notice("a client refused our certificate for " + host + "; it must trust " + o.ca) })
}
