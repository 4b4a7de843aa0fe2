package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
)

const (
	// maxLoadTime bounds the loading and scrolling of a page, whose requests keep to the crawl's pace.
	maxLoadTime = 15 * time.Minute
	// maxScrolls is how often a page may grow when it has been scrolled to its end.
	maxScrolls = 100
	// maxPolls is after how many pauses with no request for a new URL a page counts as loaded.
	maxPolls = 6
)

//go:embed page.js
var pageScript string

// tab is a page in a browser context of its own.
type tab struct {
	*visit
	ctx   context.Context
	close func()
	login *url.Userinfo
	frame cdp.FrameID // the top one

	events    sync.Mutex
	navigated bool                       // the top frame has made its one request
	sent      map[network.RequestID]bool // requests that have not been answered, and may not have reached the proxy
}

// openTab returns a blank tab, which ends with ctx at the latest.
func openTab(ctx context.Context, p *process, v *visit, proxyAddress string, login *url.Userinfo) (*tab, error) {
	t := &tab{visit: v, login: login, sent: map[network.RequestID]bool{}}
	chrome, closeTab := chromedp.NewContext(p.ctx, chromedp.WithNewBrowserContext(func(params *target.CreateBrowserContextParams) {
		params.ProxyServer, params.ProxyBypassList = "http://"+proxyAddress, noBypass
	}))
	var cancel context.CancelCauseFunc
	t.ctx, cancel = context.WithCancelCause(chrome)
	unbind := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	t.close = func() { unbind(); closeTab() }

	stuck := time.AfterFunc(startTimeout, p.stop) // the next page gets a new browser
	defer stuck.Stop()
	err := chromedp.Listen(chrome, t.note)
	if err == nil {
		t.frame = cdp.FrameID(chromedp.FromContext(chrome).Target.TargetID)
		_, err = chromedp.CallBrowser(t.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
			Behavior: cdpbrowser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: chromedp.FromContext(chrome).BrowserContextID,
		})
	}
	if err == nil {
		_, err = chromedp.Call(t.ctx, fetch.Enable, fetch.EnableParams{
			HandleAuthRequests: new(true), Patterns: []*fetch.RequestPattern{{ResourceType: network.ResourceTypeDocument}},
		})
	}
	if err != nil {
		t.close()
		return nil, polite.Retryf("the browser opened no tab: %v", err)
	}
	return t, nil
}

// note is given the tab's events. It must not wait, so it sends commands from other goroutines.
func (t *tab) note(event any) {
	t.events.Lock()
	defer t.events.Unlock()
	switch e := event.(type) {
	case *fetch.EventRequestPaused:
		if e.FrameID == t.frame && t.navigated && e.RedirectedRequestID == "" {
			go t.stay(e)
			return
		}
		t.navigated = true
		go command(t, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID})
	case *fetch.EventAuthRequired:
		answer := &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseCancelAuth}
		if e.AuthChallenge.Source == fetch.AuthChallengeSourceProxy {
			answer.Response, answer.Username = fetch.AuthChallengeResponseResponseProvideCredentials, t.login.Username()
			answer.Password, _ = t.login.Password()
		}
		go command(t, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: answer})
	case *cdppage.EventJavascriptDialogOpening:
		go command(t, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{Accept: false})
	case *inspector.EventTargetCrashed:
		t.abort(errors.New("the page crashed its tab"))
	case *network.EventRequestWillBeSent:
		if e.LoaderID != "" && e.Type != network.ResourceTypeDocument { // those of workers and frames end in other targets
			t.sent[e.RequestID] = true
		}
	case *network.EventResponseReceived:
		delete(t.sent, e.RequestID)
	case *network.EventLoadingFailed:
		delete(t.sent, e.RequestID)
	}
}

// command sends a command that fails only if the page or its request is gone.
func command[P any](t *tab, c cdp.Command[P, cdp.Empty], params P) {
	_, _ = chromedp.Call(t.ctx, c, params)
}

// stay keeps the page from going elsewhere, and makes a link of the place.
func (t *tab) stay(e *fetch.EventRequestPaused) {
	if link, err := weburl.Resolve("", e.Request.URL); err == nil && e.Request.Method == http.MethodGet {
		t.addLinks(page.Link{URL: link, Kind: page.Refresh})
	}
	command(t, fetch.FailRequest, fetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: network.ErrorReasonAborted})
}

// render loads the page, and adds what it shows to the visit.
func (t *tab) render() error {
	loading, cancel := context.WithTimeout(t.ctx, maxLoadTime)
	defer cancel()
	err := t.load(loading)
	if errors.Is(loading.Err(), context.DeadlineExceeded) {
		t.leaveUnfinished(fmt.Sprintf("it was still loading after %v", maxLoadTime))
		err = t.collect(t.ctx)
	}
	switch cause := context.Cause(t.ctx); {
	case err == nil:
		return nil
	case errors.Is(cause, context.Canceled):
		return polite.Retryf("the browser failed: it ended while the page was open")
	case cause != nil:
		err = cause
	}
	return polite.Retryf("the browser failed: %v", err)
}

func (t *tab) load(ctx context.Context) error {
	result, err := chromedp.Call(ctx, cdppage.Navigate, cdppage.NavigateParams{URL: t.url})
	if err != nil {
		return err
	}
	if result.ErrorText != "" {
		return errors.New(result.ErrorText)
	}
	for range maxScrolls {
		if err := t.settle(ctx); err != nil {
			return err
		}
		// A long list may drop the rows that have been scrolled past.
		if err := t.collect(ctx); err != nil {
			return err
		}
		if moved, err := evaluate[bool](ctx, t, "scroll"); !moved || err != nil {
			return err
		}
	}
	t.leaveUnfinished(fmt.Sprintf("it still grew after it had been scrolled %d times", maxScrolls))
	return nil
}

// settle returns when the page has made no request for a moment, or only polls.
func (t *tab) settle(ctx context.Context) error {
	for polls := 0; polls < maxPolls; polls++ {
		requests, urls := t.activity.counts()
		if err := t.activity.await(ctx); err != nil {
			return err
		}
		if now, nowURLs := t.activity.counts(); now != requests && nowURLs != urls {
			polls = -1
			continue
		}
		loaded, err := evaluate[bool](ctx, t, "pause")
		if err != nil {
			return err
		}
		t.events.Lock()
		unanswered := len(t.sent)
		t.events.Unlock()
		switch now, nowURLs := t.activity.counts(); {
		case loaded && now == requests && unanswered == 0:
			return nil
		case nowURLs != urls:
			polls = -1
		}
	}
	return nil
}

// collect adds the links and routes of the page as it is now.
func (t *tab) collect(ctx context.Context) error {
	shown, err := evaluate[struct {
		URL, HTML string
		Routes    []string
	}](ctx, t, "describe")
	if err != nil {
		return err
	}
	links, err := page.Links(strings.NewReader("\uFEFF"+shown.HTML), shown.URL, "text/html; charset=utf-8")
	if err != nil {
		t.leaveUnfinished("some of its links could not be read: " + err.Error())
	}
	t.addLinks(links...)
	t.addRoutes(shown.Routes...)
	return nil
}

// evaluate calls a function of page.js, in a world that the page's scripts cannot change.
func evaluate[T any](parent context.Context, t *tab, function string) (value T, _ error) {
	timeout := t.opts.Fetcher.Client.Timeout
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	world, err := chromedp.Call(ctx, cdppage.CreateIsolatedWorld, cdppage.CreateIsolatedWorldParams{FrameID: t.frame, WorldName: "sitewarc"})
	var result runtime.EvaluateResult
	if err == nil {
		result, err = chromedp.Call(ctx, runtime.Evaluate, runtime.EvaluateParams{
			Expression: "(() => {" + pageScript + "return " + function + "()})()",
			ContextID:  world.ExecutionContextID, AwaitPromise: new(true), ReturnByValue: new(true),
		})
	}
	switch {
	case err != nil && ctx.Err() != nil && parent.Err() == nil:
		return value, fmt.Errorf("the page hung for %v", timeout)
	case err != nil:
		return value, err
	case result.ExceptionDetails != nil:
		return value, errors.New(result.ExceptionDetails.Text)
	}
	return value, json.Unmarshal(result.Result.Value, &value)
}
