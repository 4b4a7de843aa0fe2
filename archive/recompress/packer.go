package recompress

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// A packer makes one pack, in two passes. The survey reads each WARC and notes where its
// records are. Writing then fetches them in the order of the index, in which the versions
// of a page are neighbours. The notes are sorted on disk, so memory stays small.
type packer struct {
	*copier
	notes    *cdxj.Sorter
	members  []*member
	surveyed []*member // by the number in the notes; nil for a WARC that was refused
	expected recordSet
}

// A member is a WARC that goes into the pack.
type member struct {
	container.Member
	number  int
	source  *source
	file    *container.File
	release func()
	written int64
}

func newPacker(c *copier) *packer { return &packer{copier: c, notes: cdxj.NewSorter(c.tempDir)} }

func (p *packer) close() {
	_ = p.notes.Close() // the temporary folder is emptied anyway
	for _, m := range p.members {
		m.release()
	}
}

func (p *packer) sources() (sources []*source) {
	for _, m := range p.members {
		sources = append(sources, m.source)
	}
	return sources
}

// A recordSet stands for some records and their origins, in whatever order they were added.
type recordSet [sha256.Size]byte

func (s *recordSet) add(origin container.Origin, fingerprint record.Fingerprint) {
	sum := sha256.Sum256(binary.AppendVarint(binary.AppendVarint(fingerprint[:], int64(origin.Member)), origin.Offset))
	s.merge(sum)
}

func (s *recordSet) merge(other recordSet) { subtle.XORBytes(s[:], s[:], other[:]) }

// survey makes src a member, unless it fails.
func (p *packer) survey(ctx context.Context, src *source) error {
	f, release, err := src.open(ctx, p.tempDir)
	if err != nil {
		return err
	}
	f.CopyShared()
	m := &member{number: len(p.members), source: src, file: f, release: release}
	p.surveyed = append(p.surveyed, nil)
	records, err := p.noteRecords(ctx, m)
	if err == nil {
		err = src.checkRead(m.Fingerprint, m.Size)
	}
	if err != nil {
		release()
		return blameSource(err)
	}
	p.members, p.surveyed[len(p.surveyed)-1] = append(p.members, m), m
	p.expected.merge(records)
	return nil
}

func (p *packer) noteRecords(ctx context.Context, m *member) (records recordSet, err error) {
	length, err := m.file.Size()
	if err != nil {
		return records, err
	}
	var held *note // until the next record shows whether they are a request and its reply
	flush := func() error {
		if held == nil {
			return nil
		}
		return p.notes.Add(held.text())
	}
	scanner := container.Scanner[*note]{Visit: newNote, Emit: func(n *note, span container.Span) error {
		n.source, n.offset, n.position = len(p.surveyed)-1, m.Size, span.Offset
		records.add(container.Origin{Member: m.number, Offset: n.offset}, n.fingerprint)
		m.Fingerprint.Add(n.fingerprint)
		m.Size += n.size
		p.advance(m.source, scale(m.source.size/2, span.Offset, length))
		if held != nil {
			held.keepWith(n)
		}
		err := flush()
		held = n
		return err
	}}
	if err := capture.Scan(ctx, m.file, 0, scanner, func(n **note, r cdxj.Request) { capture.KeyLine(&(*n).line, r) }); err != nil {
		return records, err
	}
	return records, flush()
}

// write makes the pack, which gets its name only once it has read back right.
func (p *packer) write(ctx context.Context, path string) error {
	members := make([]container.Member, len(p.members))
	for i, m := range p.members {
		m.Name = filepath.ToSlash(relative(filepath.Dir(path), layout.WithoutCompression(m.source.target)))
		members[i] = m.Member
	}
	format := container.Solid
	if p.To == Max {
		format = container.Max
	}
	return p.FS.ReplaceIf(path, func(out io.Writer) error {
		w, err := container.NewPackWriter(out, format, members, p.tempDir)
		if err != nil {
			return err
		}
		defer w.Close()
		return p.fill(ctx, w)
	}, func(written string) error {
		found, err := p.readBack(ctx, written)
		if _, damaged := errors.AsType[*record.DamageError](err); damaged || err == nil && found != p.expected {
			return fmt.Errorf("%s does not read back as it was written, so it was discarded; check the disk and the memory", path)
		}
		return err
	})
}

// maxFetched is the size up to which records are fetched ahead, on all cores.
const maxFetched = 512 << 10

// fetched is a record's bytes, unless it is too large to hold.
type fetched struct {
	text []byte
	err  error
}

func (p *packer) fill(ctx context.Context, w *container.PackWriter) error {
	index := cdxj.NewSorter(p.tempDir)
	defer index.Close()
	err := parallel.Pipeline[*note, fetched]{
		Work: func(n *note) fetched {
			if n.size > maxFetched {
				return fetched{}
			}
			text := bytes.NewBuffer(make([]byte, 0, n.size))
			_, err := p.recordOf(ctx, n).WriteTo(text)
			return fetched{text.Bytes(), err}
		},
		Emit: func(n *note, got fetched) (err error) {
			if got.err != nil {
				return got.err
			}
			m, text := p.surveyed[n.source], io.WriterTo(bytes.NewReader(got.text))
			if got.text == nil {
				text = p.recordOf(ctx, n)
			}
			n.line.Offset, err = w.Add(container.Origin{Member: m.number, Offset: n.offset}, n.size, text)
			m.written += n.size
			p.advance(m.source, m.source.size/2+scale(m.source.size/2, m.written, m.Size))
			if err != nil || n.line.Key == "" {
				return err
			}
			return index.Add(n.line.Append(nil))
		},
	}.Run(ctx, p.sortedNotes)
	if err != nil {
		return err
	}
	return w.Finish(index)
}

func (p *packer) sortedNotes(yield func(*note, error) bool) {
	for text, err := range p.notes.All() {
		var n *note
		if err == nil {
			n, err = parseNote(text)
		}
		if (err != nil || p.surveyed[n.source] != nil) && !yield(n, err) {
			return
		}
	}
}

func (p *packer) recordOf(ctx context.Context, n *note) storedRecord {
	return storedRecord{ctx, p.surveyed[n.source].file, n.position}
}

// A storedRecord copies a record from its file when it is asked to.
type storedRecord struct {
	ctx      context.Context
	file     *container.File
	position int64
}

func (s storedRecord) WriteTo(w io.Writer) (int64, error) {
	r, err := s.file.At(s.position)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	return r.WriteTo(interruptibleWriter{s.ctx, w})
}

type interruptibleWriter struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptibleWriter) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}

func (p *packer) readBack(ctx context.Context, path string) (found recordSet, err error) {
	f, err := container.Open(path)
	if errors.Is(err, container.ErrNotArchive) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	defer f.Close()
	if f.Format() == container.Solid && f.Index() == nil {
		return found, nil
	}
	err = eachPacked(ctx, f, p.tempDir, func(origin container.Origin, rec *recordCopy) error {
		found.add(origin, rec.Fingerprint)
		return nil
	})
	return found, err
}
