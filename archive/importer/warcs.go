package importer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/parallel"
	"sitewarc/archive/site"
)

// WARCs imports the WARC and ARC files that sources lead to into the site at dir.
// Of a damaged file it takes every intact record.
func WARCs(ctx context.Context, sources []string, dir string, opts site.Options, observer Observer) (Summary, error) {
	inputs, err := layout.FindInputs(sources...)
	if errors.Is(err, layout.ErrNoInputs) {
		err = fmt.Errorf("%w; for plain files, give their address with --as URL", err)
	}
	if err != nil {
		return Summary{}, err
	}
	for _, passed := range inputs.PassedOver {
		observer.Notice(passed.String())
	}
	// A folder that holds the site would lead to its own files.
	inputs.Sites = slices.DeleteFunc(inputs.Sites, func(site string) bool { return disk.IsSame(site, dir) })
	paths := inputs.Files
	for _, site := range inputs.Sites {
		for _, c := range layout.Collections() {
			warcs, err := layout.Dir(site).CurrentWARCs(c) // an older edition may hold what was taken down
			if err != nil {
				return Summary{}, err
			}
			paths = append(paths, warcs...)
		}
	}
	starts, err := measure(paths)
	if err != nil {
		return Summary{}, err
	}
	return into(ctx, dir, opts, observer, func(im *importer) error {
		for _, site := range inputs.Sites {
			if err := im.takeTombstones(layout.Dir(site)); err != nil {
				return err
			}
			if err := im.noteGaps(layout.Dir(site)); err != nil {
				return err
			}
		}
		return im.takeAll(ctx, paths, starts)
	})
}

func (im *importer) noteGaps(source layout.Dir) error {
	gaps, err := source.Gaps()
	for _, gap := range gaps {
		im.summary.Damaged++
		im.observer.Failed(gap.Path, gap)
		err = errors.Join(err, im.losses.add(im.site.Dir, loss{gap.Path, gap.Offset, 0, gap.Cause.Error()}))
	}
	return err
}

// measure returns where each file starts among the bytes of all, and last their
// total. It refuses any other kind of file before the site is touched.
func measure(paths []string) ([]int64, error) {
	starts := []int64{0}
	for i, path := range paths {
		f, err := layout.OpenWARC(path)
		if errors.Is(err, container.ErrNotArchive) && layout.IsWrapped(path) {
			err = fmt.Errorf("%w; unpack it first", err)
		} else if errors.Is(err, container.ErrNotArchive) {
			err = fmt.Errorf("%w; for a plain file, give its address with --as URL", err)
		}
		if err != nil {
			return nil, err
		}
		size, err := f.Size()
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		starts = append(starts, starts[i]+size)
	}
	return starts, nil
}

// takeAll reads each source once. A group whose collection depends on other records
// waits in a temporary file until the state has those, whichever source they are in.
func (im *importer) takeAll(ctx context.Context, paths []string, starts []int64) error {
	revisits, err := newShelf(im.site.Temp())
	if err != nil {
		return err
	}
	defer revisits.file.Close()
	strays, err := newShelf(im.site.Temp())
	if err != nil {
		return err
	}
	defer strays.file.Close()
	sort := func(g group) error {
		switch capture := g.capture(); {
		case capture == nil && g[0].Type != "warcinfo":
			return strays.put(g)
		case capture != nil && capture.Type == "revisit":
			return revisits.put(g)
		}
		return im.store(g)
	}
	for i, path := range paths {
		progress := func(offset int64) { im.observer.Progress(min(starts[i]+offset, starts[i+1]), starts[len(paths)]) }
		if err := im.read(ctx, path, sort, progress); err != nil {
			return err
		}
		im.summary.Files++
	}
	for _, s := range []*shelf{revisits, strays} {
		if err := errors.Join(im.commit(), s.buffer.Flush()); err != nil {
			return err
		}
		if err := im.read(ctx, s.file.Name(), im.store, func(int64) {}); err != nil {
			return err
		}
	}
	return nil
}

// read passes a file's records to use in groups, which it closes afterwards.
func (im *importer) read(ctx context.Context, path string, use func(group) error, progress func(offset int64)) error {
	f, err := layout.OpenWARC(path)
	if err != nil {
		return err
	}
	defer f.Close()
	var g group
	flush := func() (err error) {
		if len(g) > 0 {
			err = use(g)
		}
		g.close()
		g = nil
		return err
	}
	defer func() { g.close() }()
	err = parallel.Pipeline[*held, *member]{
		Work: func(rec *held) *member { return newMember(rec, im.site.Temp()) },
		Emit: func(rec *held, m *member) (err error) {
			if progress(rec.Span.Offset); rec.Damage != nil {
				return im.lose(path, rec.Span, rec.Damage)
			}
			if !g.admits(m) {
				err = flush()
			}
			g = append(g, m)
			return errors.Join(err, m.err)
		},
		Discard: (*member).close,
	}.Run(ctx, container.Copies(ctx, f, im.site.Temp(), look))
	if err != nil {
		return err
	}
	return flush()
}

// store makes one entry of a group, so that it is written side by side.
func (im *importer) store(g group) error {
	g.keyCapture()
	c, orphan, err := im.route(g)
	if err != nil {
		return err
	}
	p := pending{Entry: im.site.NewEntry(c)}
	for _, m := range g {
		if err := p.Add(m.Record, m.writeTo); err != nil {
			return errors.Join(err, p.Close())
		}
	}
	if capture := g.capture(); capture != nil && capture.SURT != "" {
		if p.capture, p.revisit = true, capture.Type == "revisit"; orphan {
			p.orphan = fmt.Sprintf("the original of the revisit of %s at %s is not in these files or the site", capture.URL, capture.Timestamp)
		}
		if p.takenDown, err = site.IsRemoved(im.site.State().Queries, capture.URL, capture.Timestamp); err != nil {
			return errors.Join(err, p.Close())
		}
	}
	return im.add(p)
}

// shelf is a temporary WARC of groups that must wait.
type shelf struct {
	file   *os.File
	buffer *bufio.Writer
}

func newShelf(dir string) (*shelf, error) {
	file, err := os.CreateTemp(dir, "waiting-*.warc.gz")
	return &shelf{file, bufio.NewWriter(file)}, err
}

func (s *shelf) put(g group) error {
	for _, m := range g {
		if err := m.writeTo(s.buffer); err != nil {
			return err
		}
	}
	return nil
}
