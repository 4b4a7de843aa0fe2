package repair

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/resume"
)

// salvage puts a copy of f's sound records, byte for byte, in its place. The copy's
// name follows from the original's, so a repair that is run again makes no second one.
func (m *siteRepair) salvage(f *warc, state *resume.DB) error {
	drop := slices.SortedFunc(slices.Values(slices.Concat(f.drop, f.torn)), func(a, b container.Span) int { return cmp.Compare(a.Offset, b.Offset) })
	kept := f.size
	for _, span := range drop {
		kept -= span.Length
	}
	if kept > 0 {
		stem, ending, _ := strings.Cut(strings.TrimSuffix(filepath.Base(f.path), layout.OpenSuffix), ".")
		name := stem + "-salvaged." + ending
		err := m.opts.FS.Replace(filepath.Join(filepath.Dir(f.path), name), func(w io.Writer) error {
			if drop[0].Offset == 0 && layout.IsOurName(name) {
				if err := m.writeWarcinfo(w, f, name, state); err != nil {
					return err
				}
			}
			return copyAround(w, f, drop)
		})
		if err != nil {
			return err
		}
	}
	m.result.Salvaged++
	return m.setAside(f.path)
}

// writeWarcinfo replaces a lost one, without which our records would pass for imported.
func (m *siteRepair) writeWarcinfo(w io.Writer, f *warc, name string, state *resume.DB) error {
	known, err := state.WARCs()
	if err != nil {
		return err
	}
	tree, err := state.Get(resume.Tree)
	if err != nil {
		return err
	}
	_, noTree := os.Stat(m.Tree(m.opts.FS).Dir)
	return capture.WriteWarcinfo(w, layout.Warcinfo{
		Software: m.opts.Software, Filename: name, Collection: f.collection,
		Imported: slices.ContainsFunc(known, func(k resume.WARC) bool { return k.Imported && strings.HasPrefix(filepath.Base(f.path), k.Name) }),
		Tree:     tree == resume.TreeOn || (tree == 0 && noTree == nil),
	})
}

func copyAround(w io.Writer, f *warc, drop []container.Span) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	from := int64(0)
	for _, span := range append(drop, container.Span{Offset: f.size}) {
		if _, err := io.CopyN(w, io.NewSectionReader(file, from, span.Offset-from), span.Offset-from); err != nil {
			return err
		}
		from = span.End()
	}
	return nil
}
