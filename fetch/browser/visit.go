package browser

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/url"
	"slices"
	"sync"

	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/proxy"
)

// visit is one opening of a page.
type visit struct {
	*Browser
	url      string
	target   weburl.URL // url without its fragment
	rules    Rules
	activity activity
	abort    context.CancelCauseFunc

	mu      sync.Mutex
	page    Page
	linked  map[page.Link]bool
	lacking error // the first failure of a request that the page's content may depend on
	fatal   error // a failure of our own, such as a full disk
}

func newVisit(b *Browser, url string, rules Rules) *visit {
	target, _ := weburl.Split(url)
	return &visit{Browser: b, url: url, target: target, rules: rules, linked: map[page.Link]bool{}}
}

func (v *visit) run(parent context.Context, p *process) (Page, error) {
	listener, err := new(net.ListenConfig).Listen(parent, "tcp", "127.0.0.1:0")
	if err != nil {
		return Page{}, err
	}
	ctx, abort := context.WithCancelCause(parent)
	v.abort = abort
	// Without a login, any user of this machine could make requests as the operator.
	server := &proxy.Server{Authority: p.authority, Handle: v.handle, Login: url.UserPassword("sitewarc", rand.Text())}
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(ctx, listener) })

	t, err := openTab(ctx, p, v, listener.Addr().String(), server.Login)
	if err == nil {
		err = t.render()
		t.close()
	}
	abort(nil)
	serving.Wait()

	v.mu.Lock()
	defer v.mu.Unlock()
	if parent.Err() != nil {
		return v.page, context.Cause(parent)
	}
	return v.page, cmp.Or(v.fatal, v.lacking, err)
}

// update changes the visit's results under its lock.
func (v *visit) update(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
}

func (v *visit) addLinks(links ...page.Link) {
	v.update(func() {
		for _, link := range links {
			if !v.linked[link] {
				v.linked[link] = true
				v.page.Links = append(v.page.Links, link)
			}
		}
	})
}

func (v *visit) addRoutes(routes ...string) {
	v.update(func() {
		for _, route := range routes {
			if u, _ := weburl.Split(route); u.IsHTTP() && route != v.url && !slices.Contains(v.page.Routes, route) {
				v.page.Routes = append(v.page.Routes, route)
			}
		}
	})
}

func (v *visit) leaveUnfinished(why string) {
	v.update(func() { v.page.Unfinished = cmp.Or(v.page.Unfinished, why) })
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
