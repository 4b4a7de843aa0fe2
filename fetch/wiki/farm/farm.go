// Package farm keeps a compressed table of pages up to date for each of many wikis,
// as dump_restbase does.
package farm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/fetch/wiki"
	"sitewarc/fetch/wiki/mediawiki"
)

const (
	tableSuffix   = ".articles.ns0.sqlite3"
	archiveSuffix = tableSuffix + ".xz"
	// originSuffix follows a table's name in that of a file which says what archive it came from.
	originSuffix = ".origin"
)

// Member is a wiki, and what its files are called.
type Member struct {
	mediawiki.Site
	Domain string
}

// nameSites names each site after its host, and drops repeats. Sites that share a host
// are told apart by port and path.
func nameSites(sites []mediawiki.Site) []Member {
	var members []Member
	seen, onHost := map[string]bool{}, map[string]int{}
	for _, site := range sites {
		if id := mediawiki.SiteID(site.API()); !seen[id] {
			seen[id] = true
			onHost[site.API().Host]++
			members = append(members, Member{site, id})
		}
	}
	for i, m := range members {
		if onHost[m.API().Host] == 1 {
			members[i].Domain = mediawiki.Domain(m.API())
		}
	}
	return members
}

// Farm is a folder of archives, and one to work in. They may be the same.
type Farm struct {
	WorkDir, DumpDir string
	// Options are those of each dump, but for its namespaces and outputs.
	Options wiki.Options
	Run     wiki.Runner
}

// Members names the sites, which must have been located. A wiki's name changes when it
// starts or stops sharing its host, so a name that already has an archive is kept.
func (f *Farm) Members(sites []mediawiki.Site) ([]Member, error) {
	path := func(domain string) string { return filepath.Join(f.DumpDir, domain+archiveSuffix) }
	members := nameSites(sites)
	for i, m := range members {
		id, host := mediawiki.SiteID(m.API()), mediawiki.Domain(m.API())
		hostIsTaken := func(other Member) bool { return other.Domain == host }
		switch {
		case disk.Exists(path(id)):
			members[i].Domain = id
		case m.Domain != host && disk.Exists(path(host)) && !slices.ContainsFunc(members, hostIsTaken):
			return nil, fmt.Errorf("several wikis share the host of %s now; give it the name of its own wiki, such as %s",
				path(host), filepath.Base(path(id)))
		}
	}
	return members, nil
}

// Report is what became of one wiki.
type Report struct {
	wiki.Report
	Archive  string `json:"archive"`
	Replaced bool   `json:"replaced"` // the archive is new
}

// Lock makes both folders, and keeps other runs from them until unlock is called.
func (f *Farm) Lock() (unlock func() error, err error) {
	unlockWork, err := wiki.Lock(f.Options.FS, filepath.Join(f.WorkDir, ".sitewarc-work.lock"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.WorkDir, err)
	}
	unlockDump, err := wiki.Lock(f.Options.FS, filepath.Join(f.DumpDir, ".sitewarc-dump.lock"))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", f.DumpDir, err), unlockWork())
	}
	return func() error { return errors.Join(unlockDump(), unlockWork()) }, nil
}

// Update brings one wiki's archive up to date. Unless the dump is complete, the archive
// stays as it is, and the next run goes on with the table in the work folder.
func (f *Farm) Update(ctx context.Context, w *mediawiki.Wiki, domain string) (Report, error) {
	opts := f.Options
	opts.Namespaces, opts.Table = []int{0}, filepath.Join(f.WorkDir, domain+tableSuffix)
	report := Report{Archive: filepath.Join(f.DumpDir, domain+archiveSuffix)}
	unpacked, err := unpack(ctx, opts.FS, report.Archive, opts.Table)
	if err != nil {
		return report, err
	}
	if report.Report, err = wiki.Dump(ctx, w, opts, f.Run); err != nil || !report.Complete {
		return report, err
	}
	if !unpacked || report.Fetched+report.Adopted+report.Pruned > 0 {
		if err := publish(ctx, opts.FS, opts.Table, report.Archive); err != nil {
			report.Complete = false
			return report, err
		}
		report.Replaced = true
	}
	return report, removeTable(opts.FS, opts.Table)
}

// unpack makes the table from the archive, if there is one. It keeps an existing table
// only if an unfinished run unpacked it from this same archive, since any other may
// lack pages that only the archive still has.
func unpack(ctx context.Context, fsys disk.FS, archive, table string) (unpacked bool, err error) {
	packed, err := os.Open(archive)
	if errors.Is(err, fs.ErrNotExist) {
		return false, fsys.Remove(table + originSuffix)
	}
	if err != nil {
		return false, err
	}
	defer packed.Close()
	info, err := packed.Stat()
	if err != nil {
		return false, err
	}
	origin := fmt.Sprintln(info.Size(), info.ModTime().UTC().Format(time.RFC3339Nano))
	noted, _ := os.ReadFile(table + originSuffix) // without it, the table is made anew
	if _, err := os.Stat(table); err == nil && string(noted) == origin {
		return false, nil
	}
	if err := removeTable(fsys, table); err != nil {
		return false, err
	}
	err = fsys.Replace(table, func(w io.Writer) error { return decompress(ctx, w, packed, info.Size()) })
	if _, local := errors.AsType[*fs.PathError](err); err != nil && !local {
		err = fmt.Errorf("%s cannot be unpacked: %w; restore it, or move it away to dump the wiki anew", archive, err)
	}
	if err != nil {
		return false, err
	}
	return true, fsys.Replace(table+originSuffix, func(w io.Writer) error {
		_, err := io.WriteString(w, origin)
		return err
	})
}

// publish compresses inside the dump folder, which may be on another file system.
func publish(ctx context.Context, fsys disk.FS, table, archive string) error {
	if _, err := os.Stat(table + "-wal"); err == nil {
		return fmt.Errorf("%s is open in another program, and so is not one whole file; close it and run again", table)
	}
	plain, err := os.Open(table)
	if err != nil {
		return err
	}
	defer plain.Close()
	info, err := plain.Stat()
	if err != nil {
		return err
	}
	return fsys.Replace(archive, func(w io.Writer) error { return compress(ctx, w, plain, info.Size()) })
}

// removeTable also removes SQLite's logs, which would spoil another database of that name.
func removeTable(fsys disk.FS, table string) error {
	for _, suffix := range []string{originSuffix, "", "-wal", "-shm", "-journal"} {
		if err := fsys.Remove(table + suffix); err != nil {
			return err
		}
	}
	return nil
}
