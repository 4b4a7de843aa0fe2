package repair

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// warc is a file of the site, and the parts of it that must go.
type warc struct {
	path       string
	collection layout.Collection
	size       int64
	imported   bool
	spare      bool             // all of it, since another edition has its records
	drop       []container.Span // damage, and records that make no sense without what is lost
	torn       []container.Span // what a crash left, which opening the site would cut off too
	unpaired   []neighbour      // records that may be replies to a POST whose request is lost
}

// neighbour is a record beside bytes that are damaged or missing.
type neighbour struct {
	id   string
	span container.Span
}

// suspect notes a record whose request may have been in those bytes. The zero value is no record.
func (f *warc) suspect(n neighbour) {
	if n.id != "" {
		f.unpaired = append(f.unpaired, n)
	}
}

// examine reads every record, and changes nothing.
func (m *siteRepair) examine(ctx context.Context, state *resume.DB) ([]*warc, error) {
	written, err := m.written(state)
	if err != nil {
		return nil, err
	}
	// A line for each payload and for each revisit of it, which sort together.
	payloads := cdxj.NewSorter("")
	defer payloads.Close()
	var files []*warc
	for _, c := range layout.Collections() {
		paths, _, err := layout.CollectionFiles(string(m.Dir), c)
		if err != nil {
			return nil, err
		}
		spare, err := spareEditions(ctx, paths)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			sealed := strings.TrimSuffix(path, layout.OpenSuffix)
			f := &warc{path: path, collection: c, imported: layout.IsImported(path), spare: spare[path]}
			if !f.spare {
				if err := m.scan(ctx, f, len(files), written[sealed], payloads); err != nil {
					return nil, err
				}
			}
			if later := layout.Successor(path, slices.Collect(maps.Keys(written))); !f.spare && !disk.Exists(later) {
				delete(written, later) // a backup has put this edition in its place
			}
			delete(written, sealed)
			files = append(files, f)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(written)) {
		m.lose(path, container.Span{Length: written[path]}, "the file is missing")
	}
	return files, errors.Join(m.dropOrphans(payloads.All(), files), m.dropUnpaired(state, files))
}

// dropUnpaired marks the replies to a POST whose request is lost. Only the state still knows
// that they answer a POST. Once it is rebuilt, they would pass for what a GET of their URL gives.
func (m *siteRepair) dropUnpaired(state *resume.DB, files []*warc) error {
	for _, f := range files {
		for _, n := range f.unpaired {
			var request resume.Request
			rec, err := state.RecordByID(n.id)
			if rec != nil {
				request, err = state.RequestOf(rec.ID)
			}
			if err != nil {
				return err
			}
			if request.Method != "" && !slices.Contains(f.drop, n.span) {
				f.drop = append(f.drop, n.span)
				m.lose(f.path, n.span, "it answers a "+request.Method+" request that is lost")
			}
		}
	}
	return nil
}

// written returns how many bytes each WARC is known to have had, by its sealed
// path. The sidecars speak for a state that is lost.
func (m *siteRepair) written(state *resume.DB) (map[string]int64, error) {
	sizes := map[string]int64{}
	known, err := state.WARCs()
	for _, w := range known {
		w.Sealed = true
		sizes[m.PathOf(w)] = w.Size
	}
	if len(known) > 0 || err != nil {
		return sizes, err
	}
	return m.IndexedSizes()
}

// payloadUse is a record that holds a payload, or one of ours that refers to it.
// Replay finds an original by URL and digest.
type payloadUse struct {
	key     string // "" for any other record
	revisit bool
	id      string
	paired  bool // its request was found beside it, and is not a GET
}

func (f *warc) useOf(r *record.Record) (payloadUse, error) {
	use, url := payloadUse{revisit: r.Type() == "revisit", id: r.Header.Get("WARC-Record-ID")}, r.TargetURI()
	if use.revisit {
		url = r.Header.URI("WARC-Refers-To-Target-URI")
	}
	if digest := record.NormalDigest(r.Header.Get("WARC-Payload-Digest")); digest != "" && r.Type() != "request" {
		use.key = digest + weburl.Key(url)
	}
	if f.imported {
		return use, r.CheckIntact()
	}
	return use, r.Check()
}

func (m *siteRepair) scan(ctx context.Context, f *warc, number int, written int64, payloads *cdxj.Sorter) error {
	file, err := container.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if f.size, err = file.Size(); err != nil {
		return err
	}
	open := strings.HasSuffix(f.path, layout.OpenSuffix)
	var last neighbour // the zero value if the last record is paired, or was damaged
	afterDamage := false
	scanner := container.Scanner[payloadUse]{
		Visit: f.useOf,
		Emit: func(use payloadUse, span container.Span) error {
			m.read(span.Length)
			last = neighbour{}
			if !use.paired {
				last = neighbour{use.id, span}
			}
			if afterDamage {
				f.suspect(last)
			}
			afterDamage = false
			switch {
			case use.key == "" || (use.revisit && f.imported):
				return nil
			case use.revisit:
				return payloads.Add(fmt.Appendf(nil, "%s revisit %d %d %d", use.key, number, span.Offset, span.Length))
			}
			return payloads.Add([]byte(use.key))
		},
		Damaged: func(span container.Span, err error) error {
			m.read(span.Length)
			if open && span.Offset >= written && (written > 0 || span.End() == f.size) {
				f.torn = append(f.torn, span)
				return nil
			}
			if damage, ok := errors.AsType[*record.DamageError](err); ok {
				err = damage.Cause
			}
			f.suspect(last)
			last, afterDamage = neighbour{}, true
			f.drop = append(f.drop, span)
			m.lose(f.path, span, err.Error())
			return nil
		},
	}
	err = capture.Scan(ctx, file, 0, scanner, func(use *payloadUse, _ cdxj.Request) { use.paired = true })
	endsInDamage := len(f.drop) > 0 && f.drop[len(f.drop)-1].End() == f.size
	if f.size < written && !endsInDamage {
		f.suspect(last)
		m.lose(f.path, container.Span{Offset: f.size, Length: written - f.size}, "the end of the file is missing")
	}
	return err
}

// dropOrphans marks our revisits whose original is lost. Replay would fail on them
// for good, whereas the next run can make them again.
func (m *siteRepair) dropOrphans(payloads cdxj.Lines, files []*warc) error {
	var held []byte
	for line, err := range payloads {
		if err != nil {
			return err
		}
		key, place, isRevisit := bytes.Cut(line, []byte(" revisit "))
		if !isRevisit {
			held = append(held[:0], key...)
		} else if !bytes.Equal(key, held) {
			var number int
			var span container.Span
			if _, err := fmt.Sscan(string(place), &number, &span.Offset, &span.Length); err != nil {
				return err
			}
			files[number].drop = append(files[number].drop, span)
			m.result.Orphans++
		}
	}
	return nil
}

func (m *siteRepair) lose(path string, span container.Span, reason string) {
	m.result.Losses = append(m.result.Losses, Loss{path, span.Offset, span.Length, reason})
}
