package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

type indexCmd struct {
	Files []string `arg:"" name:"file" help:"WARC, ARC or WACZ files of any tool, or folders of them."`
}

func (*indexCmd) Help() string {
	return `Example:

	sitewarc index crawl.warc.gz > crawl.cdxj

Damaged records are reported and left out, and the exit code is then 2.`
}

func (c *indexCmd) Run(ctx context.Context, a *app) error {
	inputs, err := layout.FindInputs(c.Files...)
	if err != nil {
		return err
	}
	for _, passed := range inputs.PassedOver {
		a.notice(passed.String())
	}
	paths, err := inputs.WARCs()
	if err != nil {
		return err
	}
	ix := &indexer{console: a.console, sorter: cdxj.NewSorter("")}
	defer ix.sorter.Close()
	for _, unreadable := range inputs.Unreadable {
		ix.damaged = true
		ix.printError(unreadable.Err)
	}
	if err := ix.addAll(ctx, paths); err != nil {
		return err
	}
	if _, err := ix.sorter.WriteTo(a.Stdout); err != nil {
		return err
	}
	if ix.damaged {
		return errSomeFailed
	}
	return nil
}

type indexer struct {
	*console
	sorter  *cdxj.Sorter
	read    readProgress
	damaged bool
}

var errPackHasNoOffsets = errors.New("is a pack, whose records other tools cannot read in place")

func (ix *indexer) addAll(ctx context.Context, paths []string) error {
	starts, byName := []int64{0}, map[string]string{}
	for i, path := range paths {
		var size int64
		if info, err := os.Stat(path); err == nil { // reading it reports the error
			size = info.Size()
		}
		if other, taken := byName[filepath.Base(path)]; taken {
			ix.notice(fmt.Sprintf("%s and %s have one name, so the index cannot tell them apart", other, path))
		}
		starts, byName[filepath.Base(path)] = append(starts, starts[i]+size), path
	}
	defer ix.read.show(ix.console)()
	for i, path := range paths {
		err := ix.add(ctx, path, starts[i], starts[len(paths)])
		noOffsets := errors.Is(err, container.ErrOneStream) || errors.Is(err, errPackHasNoOffsets)
		if noOffsets {
			err = fmt.Errorf("%w; make a copy that has offsets with `sitewarc recompress FILE --output DIR`", err)
		}
		if (noOffsets || layout.IsUnreadable(err, path)) && len(paths) > 1 {
			ix.damaged = true
			ix.printError(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (ix *indexer) add(ctx context.Context, path string, done, total int64) error {
	f, err := layout.OpenWARC(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if f.Format().IsPack() {
		return fmt.Errorf("%s %w", path, errPackHasNoOffsets)
	}
	var text []byte
	return reader.IndexFile(ctx, f, 0, func(line cdxj.Line) error {
		ix.read.Progress(done+line.Offset, total)
		line.Filename, line.Offset = f.Place(line.Offset)
		text = line.Append(text[:0])
		return ix.sorter.Add(text)
	}, func(span container.Span, damage error) error {
		ix.damaged = true
		ix.problem("damage", struct {
			Path   string `json:"path"`
			Offset int64  `json:"offset"`
			Length int64  `json:"length"`
			Error  string `json:"error"`
		}{path, span.Offset, span.Length, damage.Error()}, fmt.Sprintf("%v; %s left out", damage, count(span.Length, "byte")))
		return nil
	})
}
