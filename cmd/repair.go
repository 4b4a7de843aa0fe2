package cmd

import (
	"context"
	"errors"
	"fmt"

	"sitewarc/archive/layout"
	"sitewarc/archive/repair"
	"sitewarc/archive/site"
)

type repairCmd struct {
	Site string `arg:"" help:"Site directory, or an output root for all its sites."`
}

func (*repairCmd) Help() string {
	return `It seals what a crash left, salvages the sound records of damaged WARCs, and rebuilds sidecars, state and
tree. What may be a last copy moves to lost+found. The exit code is 2 if records were lost; the next run
fetches those again.

Example:

	sitewarc repair ./out/example.com`
}

func (c *repairCmd) Run(ctx context.Context, a *app) error {
	sites, err := findSites(c.Site)
	lost := false
	for _, site := range sites {
		result, repairErr := a.repair(ctx, site)
		repairErr = errors.Join(repairErr, a.forgetTakedowns(ctx, site))
		err = errors.Join(err, repairErr)
		if repairErr == nil {
			a.printRepair(result)
			lost = lost || result.Lost()
		}
	}
	if err == nil && lost {
		return errSomeFailed
	}
	return err
}

func (a *app) repair(ctx context.Context, dir string) (repair.Result, error) {
	var progress readProgress
	progress.total.Store(warcBytes(dir))
	defer progress.show(a.console)()
	return repair.Site(ctx, dir, site.Options{Software: software, FS: a.FS}, func(n int64) { progress.done.Add(n) })
}

func (c *console) printRepair(r repair.Result) {
	for _, loss := range r.Losses {
		c.problem("loss", loss, fmt.Sprintf("lost: %s at offset %d, %s: %s", loss.File, loss.Offset, size(loss.Length), loss.Reason))
	}
	verdict := "no record was lost"
	if r.Lost() {
		verdict = "records were lost"
	}
	lines := []string{fmt.Sprintf("%s: rebuilt with %s; %s", r.Site, count(r.Captures, "capture"), verdict)}
	if r.Orphans > 0 {
		lines = append(lines, "  Taken out with the originals that they referred to: "+count(r.Orphans, "revisit")+".")
	}
	if r.Removed > 0 {
		lines = append(lines, "  Removed again, as the takedown list names them: "+count(r.Removed, "capture")+".")
	}
	if r.Salvaged+r.Bodies > 0 {
		lines = append(lines, fmt.Sprintf("  Moved to %s: %s and %s.", layout.Dir(r.Site).LostAndFound(), count(r.Salvaged, "WARC"), count(r.Bodies, ".body file")))
	}
	if r.Lost() {
		lines = append(lines, "  Run the command that made the site again, to fetch just what was lost.")
	}
	c.summary("repair", r, lines...)
}
