package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sitewarc/archive/signature"
	"sitewarc/archive/verify"
)

type verifyCmd struct {
	Paths   []string `arg:"" name:"path" help:"Output roots, site directories, copies, or WARC, ARC and WACZ files of any tool."`
	Signers string   `placeholder:"FILE" help:"Check that each release is signed with a key in this allowed-signers file."`
}

func (*verifyCmd) Help() string {
	return `Example:

	sitewarc verify ./out

Nothing is changed. The exit code is 2 if anything is damaged; what an interrupted run left is not.`
}

func (c *verifyCmd) Run(ctx context.Context, a *app) error {
	signers, err := c.readSigners()
	if err != nil {
		return fmt.Errorf("--signers: %w", err)
	}
	printer := &findingPrinter{console: a.console}
	stop := printer.show(a.console)
	summary, err := verify.Run(ctx, c.Paths, verify.Options{Signers: signers}, printer)
	stop()
	if err != nil {
		return err
	}
	a.summary("summary", struct {
		verify.Summary
		Sound bool `json:"sound"`
	}{summary, summary.Sound()}, append([]string{verifyLine(summary)}, printer.advice...)...)
	if !summary.Sound() {
		return errSomeFailed
	}
	return nil
}

func (c *verifyCmd) readSigners() (signature.Signers, error) {
	if c.Signers == "" {
		return nil, nil
	}
	file, err := os.Open(c.Signers)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return signature.ReadSigners(file, time.Now())
}

// findingPrinter prints findings as they come, and keeps each piece of advice once.
type findingPrinter struct {
	*console
	readProgress
	advice []string
}

func (p *findingPrinter) Found(f verify.Finding) {
	place, advice := f.Path, adviceOn(f)
	if f.Offset != nil {
		place += fmt.Sprintf(", offset %d", *f.Offset)
	}
	if f.Length > 0 {
		place += " (" + count(f.Length, "byte") + ")"
	}
	if f.Severity != verify.Note || !p.quiet {
		p.result("finding", struct {
			verify.Finding
			Advice string `json:"advice,omitempty"`
		}{f, advice}, fmt.Sprintf("%s: %s: %s", f.Severity, place, f.Problem))
	}
	if advice != "" && !slices.Contains(p.advice, advice) {
		p.advice = append(p.advice, advice)
	}
}

func adviceOn(f verify.Finding) string {
	repair := "`sitewarc repair " + shellWord(f.Site) + "`"
	switch f.Remedy {
	case verify.Salvage:
		return "Restore the damaged files from a backup if you have one. If not, " + repair +
			" keeps every sound record, and the command that made the site then fetches what was lost."
	case verify.Rebuild:
		return repair + " rebuilds the indexes, the state and the capture tree from the WARCs."
	case verify.Finish:
		return "The next run, or " + repair + ", finishes what was left."
	case verify.Wait:
		return "Verify " + f.Site + " again when its run has ended."
	case verify.Restore:
		return "Restore the damaged files from another copy if you have one. If not, `sitewarc import " +
			shellWord(cmp.Or(f.Site, "FILE")) + " --into SITE` saves every sound record."
	case verify.Repack:
		return "`sitewarc recompress " + shellWord(f.Site) + " --to zstd --output DIR` makes a copy with new indexes."
	case verify.Purge:
		return "No command of sitewarc shows what was taken down, but other tools would. " + repair + " takes it out again."
	case verify.Delete:
		return "Delete the superseded files. Everything else that they hold is in a later release."
	case verify.Download:
		return "Get the files that are named above from the publisher of the releases again."
	case verify.AddOriginal:
		return "A revisit can be read only together with the file that holds its original."
	}
	return ""
}

func verifyLine(s verify.Summary) string {
	read := fmt.Sprintf("%s in %s (%s)", count(s.Records, "sound record"), count(s.Files, "file"), size(s.Bytes))
	var found []string
	if s.Lost > 0 {
		found = append(found, "records are lost")
	}
	if s.Mismatches > 0 {
		found = append(found, "files that can be rebuilt are wrong")
	}
	if s.TakenDown > 0 {
		found = append(found, "captures that were taken down are back")
	}
	if s.Untrusted > 0 {
		found = append(found, "signatures are missing or wrong")
	}
	if len(found) == 0 {
		return "No damage: " + read + "."
	}
	return "Damaged: " + strings.Join(found, ", and ") + "; " + read + "."
}
