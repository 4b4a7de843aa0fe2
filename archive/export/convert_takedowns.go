package export

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/tree"
)

// takedownsAt returns the list of the site that a folder of the input is, or nil if it is
// none. The input itself may also lie inside a site.
func (c *conversion) takedownsAt(dir string) (*layout.TakedownList, error) {
	folder, err := filepath.Abs(c.source(dir))
	for ; err == nil; folder = filepath.Dir(folder) {
		if site := layout.Dir(folder); disk.Exists(site.Removed()) || disk.Exists(site.State()) {
			return site.ReadTakedowns()
		}
		if dir != "." || folder == filepath.Dir(folder) {
			break
		}
	}
	return nil, err
}

// metaOf returns the name of the .meta.json file that describes a file of a capture tree.
func metaOf(name string) (meta string, isCapture bool) {
	if stem, isBody := strings.CutSuffix(name, tree.BodySuffix); isBody {
		return stem + tree.MetaSuffix, true
	}
	return name, strings.HasSuffix(name, tree.MetaSuffix)
}

// isTakenDown reports whether a file of the input is of a removed capture, as one that
// was restored from a backup may be.
func (c *conversion) isTakenDown(name string, takedowns *layout.TakedownList) bool {
	meta, isCapture := metaOf(name)
	return isCapture && !takedowns.Empty() && takedowns.Removes(readMeta(c.source(meta)).Subject)
}

// followTakedowns deletes, below a folder of the output, what an earlier run made of
// captures that have been taken down. It must run before the folder is written to.
func (c *conversion) followTakedowns(ctx context.Context, dir string, takedowns *layout.TakedownList) error {
	return fs.WalkDir(c.out.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		meta, isCapture := metaOf(name)
		if err != nil || entry.IsDir() || !isCapture {
			return cmp.Or(ignoreAbsence(err), ctx.Err())
		}
		if disk.Exists(c.source(name)) && !c.isTakenDown(name, takedowns) { // it is about to be replaced
			return nil
		}
		// The walk reaches a body before its description. A body with none was left by an
		// interrupted run, and nothing shows that it may stay.
		if s := readMeta(filepath.Join(c.Output, filepath.FromSlash(meta))).Subject; s.URL != "" && !takedowns.Covers(s) {
			return nil
		}
		deleted, err := c.out.delete(name)
		if deleted && path.Ext(name) == tree.BodySuffix {
			c.note(func(r *ConversionReport) { r.TakenDown++ })
		}
		return err
	})
}
