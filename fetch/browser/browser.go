// Package browser opens pages in a headless Chromium, to record what their scripts load
// and to find the links that they build.
//
// Each page gets a browser context of its own, whose only way to the network is a proxy
// of its own. So every request is known to belong to that page, its workers' included,
// and is answered from the site or made by a [live.Fetcher]. The browser's own context
// has no way out at all.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/proxy"
	"sitewarc/resume"
)

const (
	maxTabs = 2
	// startTimeout is how long the browser may take to start, or to open a tab.
	startTimeout = time.Minute
	closeTimeout = 5 * time.Second
)

// ErrUnavailable is the cause when no browser is found, or it does not start.
var ErrUnavailable = errors.New("no browser is available")

// Options say which browser to use, and where its traffic goes.
type Options struct {
	Path        string   // "" to look for one
	Args        []string // more flags, such as "--no-sandbox"
	Fetcher     *live.Fetcher
	Workers     int                 // requests at once, for all pages together
	Collections []layout.Collection // those that are stored; nil for all
}

// Rules decides about each request of a page, and may be called concurrently. The link's
// kind is [page.Navigation] for the page itself, [page.Frame], or else [page.Requisite].
// A [polite.Failure], [polite.Transient] or [polite.HostDown] counts as the request's own.
type Rules func(ctx context.Context, link page.Link) (Decision, error)

// Decision is what to do about a request.
type Decision struct {
	Refuse    bool
	Anonymous bool             // make it without the operator's credentials
	Request   polite.Request   // its Service and hooks; the rest is filled in
	Latest    *resume.Record   // the URL's newest capture, or nil
	Fresh     bool             // Latest will do, so nothing is downloaded
	OnReply   func(status int) // unless nil, it is told the status of a reply that is downloaded
}

// Page is what opening a page gave.
type Page struct {
	// Links are those of the rendered page, the places that it tried to go to, and what it
	// asked for and was not stored, such as video and requests that failed.
	Links  []page.Link
	Routes []string          // URLs whose fragment names a page of its own; [Browser.Open] takes them
	Stored []capture.Receipt // of what has been committed for it
	// Unfinished says why the page may have more to show, or is "".
	Unfinished string
}

// Browser is a Chromium that starts when it is first needed. It is safe for concurrent use.
type Browser struct {
	opts     Options
	recorder *live.Recorder
	tabs     chan struct{}
	requests chan struct{}
	fetching sync.Map // by URL, a channel that is closed when the request for it has ended

	mu          sync.Mutex
	process     *process
	unavailable error
}

// process is a running browser.
type process struct {
	ctx       context.Context // ends with it
	stop      func()          // ends it, and waits
	authority *proxy.Authority
}

// New returns a browser, which the caller closes.
func New(opts Options) *Browser {
	recorder := opts.Fetcher.Recorder()
	recorder.Collections = opts.Collections
	return &Browser{opts: opts, recorder: recorder, tabs: make(chan struct{}, maxTabs), requests: make(chan struct{}, max(opts.Workers, 1))}
}

// Close ends the browser's processes.
func (b *Browser) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process == nil {
		return
	}
	// A browser that is killed leaves a folder among the temporary files, so it is asked first.
	asking, cancel := context.WithTimeout(b.process.ctx, closeTimeout)
	defer cancel()
	_ = chromedp.Cancel(asking) // it is killed in any case
	b.process.stop()
	b.process = nil
}

// Open loads a URL, waits for its requests to end, scrolls to its end, and reads its links.
// It clicks and submits nothing. The page is valid even with an error, which is a
// [polite.Transient] if the page hung, crashed, or lacks data from its own origin.
func (b *Browser) Open(ctx context.Context, url string, rules Rules) (Page, error) {
	if err := parallel.Acquire(ctx, b.tabs); err != nil {
		return Page{}, err
	}
	defer func() { <-b.tabs }()
	p, err := b.running(ctx)
	if err != nil {
		return Page{}, err
	}
	return newVisit(b, url, rules).run(ctx, p)
}

// running returns the process, which it starts if there is none or the last has died.
func (b *Browser) running(ctx context.Context) (*process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unavailable != nil || b.process != nil && b.process.ctx.Err() == nil {
		return b.process, b.unavailable
	}
	if b.process != nil {
		b.process.stop()
	}
	p, err := b.start(ctx)
	switch {
	case err == nil:
		b.process = p
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		b.unavailable = polite.Failf("%w: %w", ErrUnavailable, err)
	}
	return p, b.unavailable
}

func (b *Browser) start(ctx context.Context) (*process, error) {
	path, err := Find(b.opts.Path)
	if err != nil {
		return nil, err
	}
	authority, err := proxy.NewAuthority()
	if err != nil {
		return nil, err
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Headless, chromedp.DisableGPU, chromedp.WindowSize(1280, 1024),
		chromedp.UserAgent(b.opts.Fetcher.Client.UserAgent),
		chromedp.Flag("no-sandbox", false), // chromedp would turn it off for root
	}
	for _, arg := range append(headlessArgs(authority), b.opts.Args...) {
		options = append(options, flagOption(arg))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	root, _ := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {})) // it ends with the allocator
	p := &process{ctx: root, stop: stop, authority: authority}

	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(starting, stop)()
	if err := chromedp.Do(root); err != nil {
		err = cmp.Or(starting.Err(), err)
		stop()
		return nil, fmt.Errorf("%s did not start: %s", path, gist(err.Error()))
	}
	return p, nil
}

func flagOption(arg string) chromedp.ExecAllocatorOption {
	if name, value, valued := strings.Cut(strings.TrimLeft(arg, "-"), "="); valued {
		return chromedp.Flag(name, value)
	}
	return chromedp.Flag(strings.TrimLeft(arg, "-"), true)
}

// gist returns the line of a browser's output that best says why it ended.
func gist(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	for _, line := range lines {
		if _, message, logged := strings.Cut(line, "] "); logged && strings.Contains(line, "sandbox") {
			sentence, _, _ := strings.Cut(message, ". ")
			return sentence
		}
	}
	return lines[len(lines)-1]
}
