package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"sitewarc/archive/layout"
	"sitewarc/archive/recompress"
	"sitewarc/archive/release"
	"sitewarc/archive/signature"
)

type releaseCmd struct {
	Path        string              `arg:"" help:"Site directory, or a copy of one."`
	Output      string              `required:"" placeholder:"DIR" help:"The folder of the releases, which gets 0001, 0002 and so on."`
	To          recompress.Form     `default:"gzip" enum:"gzip,zstd,solid,max" placeholder:"FORM" help:"gzip, zstd, solid or max, as for recompress (default: ${default})."`
	Collections []layout.Collection `placeholder:"LIST" help:"Only these of content, media and style."`
	Sign        string              `placeholder:"KEY" help:"Sign the release with this OpenSSH private key."`
	AllowLogins bool                `help:"Publish a site even if it was saved with a login."`
}

func (*releaseCmd) Help() string {
	return `Example:

	sitewarc release out/example.com --to solid --sign KEY --output releases

Each run adds one folder with what is new, or none if nothing is. The other commands read the output as one site.`
}

func (*releaseCmd) interruptedNote() string { return "no release was made" }

func (c *releaseCmd) Run(ctx context.Context, a *app) error {
	key, err := c.readKey(a)
	if err != nil {
		return fmt.Errorf("--sign: %w", err)
	}
	observer := &fileObserver{console: a.console}
	pack := func(ctx context.Context, warcs []layout.WARC, dir string) error {
		packed, err := recompress.Pack(ctx, warcs, recompress.Options{To: c.To, Output: dir, FS: a.FS}, recompressObserver{observer})
		if err == nil && packed.Failed > 0 {
			err = errors.New("no release was made, since it would lack the files named above")
		}
		return err
	}
	stop := observer.show(a.console)
	summary, err := release.Publish(ctx, c.Path, release.Options{
		Output: c.Output, Collections: c.Collections, AllowLogins: c.AllowLogins, Key: key, Software: software, FS: a.FS, Pack: pack,
	})
	stop()
	if logins, refused := errors.AsType[*release.LoginsError](err); refused {
		return errors.New(loginsText(logins.Site, logins.Hosts) +
			". A release cannot be taken back, so log out, look at the pages, and then add --allow-logins")
	}
	if err := errors.Join(err, a.forgetTakedowns(ctx, c.Output)); err != nil {
		return err
	}
	a.summary("summary", summary, releaseLines(summary)...)
	if a.quiet && !a.json && len(summary.Superseded) > 0 { // a scheduled job must not leave them published
		a.result("", nil, supersededLines(summary)...)
	}
	return nil
}

func (c *releaseCmd) readKey(a *app) (*signature.Key, error) {
	if c.Sign == "" {
		return nil, nil
	}
	text, err := os.ReadFile(c.Sign)
	if err != nil {
		return nil, err
	}
	return signature.ParseKey(text, func() ([]byte, error) {
		keyboard, isFile := a.Stdin.(*os.File)
		if !isFile || !term.IsTerminal(int(keyboard.Fd())) {
			return nil, errors.New("the key has a passphrase, and there is no terminal to ask for it")
		}
		fmt.Fprintf(a.Stderr, "Passphrase for %s: ", printable(c.Sign))
		defer fmt.Fprintln(a.Stderr)
		return term.ReadPassword(int(keyboard.Fd()))
	})
}

func releaseLines(s release.Summary) []string {
	if s.Number == 0 {
		return []string{"Nothing is new, so no release was made."}
	}
	line := fmt.Sprintf("%s: %s in %s (%s)", s.Path, count(s.URLs, "URL"), count(s.Files, "file"), size(s.Bytes))
	if s.Takedowns > 0 {
		line += ", and " + count(s.Takedowns, "new takedown")
	}
	if s.Signed {
		line += "; signed"
	}
	return append([]string{line}, supersededLines(s)...)
}

func supersededLines(s release.Summary) (lines []string) {
	if len(s.Superseded) > 0 {
		lines = append(lines, "These files hold captures that were taken down. Delete them; the release's README asks recipients to do so too.")
	}
	for _, path := range s.Superseded {
		lines = append(lines, "  "+path)
	}
	return lines
}
