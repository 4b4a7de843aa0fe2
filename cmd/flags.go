package cmd

import (
	"cmp"
	"errors"
	"math"
	"os"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/site"
	"sitewarc/fetch"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wire"
)

// The groups here are embedded by the commands that fetch, so that the same idea
// has the same flag in each.

// fetchFlags say how requests are made and a run is shown.
type fetchFlags struct {
	Workers          positive `default:"6" placeholder:"N" help:"Requests at once (default: ${default})."`
	Timeout          seconds  `default:"30" placeholder:"SECONDS" help:"Longest silence of a server (default: ${default})."`
	Retries          whole    `default:"4" placeholder:"N" help:"Attempts after the first (default: ${default})."`
	RetryBackoff     float64  `default:"1.8" placeholder:"X" help:"Growth of the wait between them (default: ${default})."`
	Rate             *float64 `placeholder:"N" help:"Requests a second, or 0 for no limit (default: what the host tolerates)."`
	UserAgent        string   `placeholder:"TEXT" help:"Send exactly this User-Agent."`
	Contact          string   `placeholder:"EMAIL" help:"Add your address to the User-Agent."`
	RetryFailed      bool     `remember:"skip" help:"Try earlier failures again."`
	Resume           bool     `remember:"skip" negatable:"" default:"true" help:"Go on from the last run (the default)."`
	ProgressEvery    positive `remember:"skip" default:"200" placeholder:"N" help:"Print details every N attempts (default: ${default})."`
	ProgressInterval seconds  `remember:"skip" default:"10" placeholder:"SECONDS" help:"Print a heartbeat this often (default: ${default})."`
}

func (f *fetchFlags) check() error {
	switch {
	case f.RetryBackoff < 1 || math.IsNaN(f.RetryBackoff):
		return errors.New("--retry-backoff must be 1.0 or more")
	case f.Rate != nil && (*f.Rate < 0 || math.IsNaN(*f.Rate) || (*f.Rate > 0 && *f.Rate < 1e-5)):
		return errors.New("--rate must be a number of requests a second, or 0 for no limit")
	case !httpguts.ValidHeaderFieldValue(f.UserAgent + f.Contact):
		return errors.New("--user-agent and --contact cannot hold line breaks or control characters")
	}
	return wire.CheckProxyEnv(os.Getenv)
}

// client returns the one client of a run. The caller closes its idle connections.
func (f *fetchFlags) client(a *app) *polite.Client {
	agent := software
	if f.Contact != "" {
		agent += " (" + f.Contact + ")"
	}
	return &polite.Client{
		Transport: &wire.Transport{Dial: a.Dial, Resolve: a.Resolve, Proxy: wire.ProxyFromEnv(os.Getenv)},
		UserAgent: cmp.Or(f.UserAgent, agent),
		Timeout:   time.Duration(f.Timeout), Retries: int(f.Retries), Backoff: f.RetryBackoff,
		OnPause: a.notice,
	}
}

func (f *fetchFlags) options() fetch.Options {
	return fetch.Options{Workers: int(f.Workers), RetryFailed: f.RetryFailed, Restart: !f.Resume}
}

// siteFlags say how a site directory is written.
type siteFlags struct {
	WARCSize byteSize `name:"warc-size" default:"1GB" placeholder:"SIZE" help:"Start a new WARC at this size (default: ${default})."`
	Tree     *bool    `remember:"skip" negatable:"" help:"Also keep captures as plain files. The site remembers it."`
}

func (f *siteFlags) options(a *app) site.Options {
	return site.Options{Software: software, WARCSize: int64(f.WARCSize), Tree: f.Tree, DeferIndexing: true, FS: a.FS}
}
