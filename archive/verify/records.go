package verify

import (
	"cmp"
	"errors"
	"sort"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// A file is a file of records, and what the check has found out about it.
type file struct {
	reader.Place
	number int          // its index in the group's files
	size   int64        // its bytes on disk
	end    int64        // the position after its last record, which in a pack is not the size
	state  *resume.WARC // nil unless a site's state knows it

	lost         []container.Span // the damaged ranges, in order
	noSidecar    bool             // its records are compressed together, so no sidecar can list them
	stateIsWrong bool             // the state describes some of its records wrongly
}

func (f *file) open() bool { return strings.HasSuffix(f.Path, layout.OpenSuffix) }

// isLost reports whether offset lies in a damaged range, or past the end.
func (f *file) isLost(offset int64) bool {
	i := sort.Search(len(f.lost), func(i int) bool { return f.lost[i].End() > offset })
	return offset >= f.end || i < len(f.lost) && f.lost[i].Offset <= offset
}

// isUncommitted reports whether span is the part of an open file that a run had not
// committed, where a crash may leave anything.
func (f *file) isUncommitted(span container.Span) bool {
	if f.state != nil {
		return f.open() && span.Offset >= f.state.Size
	}
	return f.open() && span.End() >= f.size
}

// A soundRecord is what is kept of a record that has passed its checks.
type soundRecord struct {
	resume.Record
	reference reader.Reference // what it refers to, if it is a revisit
	badField  string           // a field that is missing or invalid, if any
}

// checkRecord checks a record's digests. Some tools compute the payload digest wrongly,
// so in an imported record that is only a bad field, provided that the block digest holds.
// In a pack, whose blocks have checksums too, the block digest is enough.
func checkRecord(r *record.Record, imported, packed bool) (s soundRecord, err error) {
	check := r.Check
	if packed {
		check = r.CheckIntact
	}
	if err := check(); imported && record.IsMisstated(err) {
		s.badField = "WARC-Payload-Digest"
	} else if err != nil {
		return s, err
	}
	s.Record, err = capture.DescribeRecord(r)
	if s.Type == "revisit" {
		s.reference = reader.ReferenceOf(r.Header)
	}
	s.badField = cmp.Or(missingField(r), s.badField)
	return s, err
}

// missingField names a field without which the record cannot be used.
func missingField(r *record.Record) string {
	kind := r.Type()
	switch {
	case r.Undated:
		return "WARC-Date, so it counts as from " + record.DateFallback
	case kind == "":
		return "WARC-Type"
	case r.Version != record.ARC && r.Header.Get("WARC-Record-ID") == "":
		return "WARC-Record-ID"
	case (kind == "response" || kind == "revisit" || kind == "resource") && r.TargetURI() == "":
		return "WARC-Target-URI"
	}
	return ""
}

// checkRecords reads every file and resolves every revisit. It passes each sound record
// to seen, unless that is nil. It returns a Reader of those records, for the caller to close.
func (g *group) checkRecords(seen func(*file, resume.Record) error) (*reader.Reader, error) {
	catalog, revisits := reader.NewCatalog(), newRevisits()
	defer catalog.Close()
	defer revisits.Close()
	for _, f := range g.files {
		err := g.scan(f, func(s soundRecord) (err error) {
			if s.SURT != "" {
				err = catalog.Add(f.Place, capture.LineOf(s.Record))
			}
			if err == nil && s.SURT != "" && s.Type == "revisit" {
				err = revisits.add(f, s)
			}
			if err == nil && seen != nil {
				err = seen(f, s.Record)
			}
			return err
		})
		if layout.IsUnreadable(err, f.Path) && (len(g.files) > 1 || g.dir != "") {
			g.reportUnreadable(f, err)
		} else if err != nil {
			return nil, err
		}
	}
	reader, err := catalog.Reader()
	if err == nil {
		err = g.checkRevisits(reader, revisits)
	}
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader, nil
}

func (g *group) scan(f *file, keep func(soundRecord) error) error {
	warc, err := layout.OpenWARC(f.Path)
	if err != nil {
		return err
	}
	defer warc.Close()
	if f.end, err = warc.Size(); err != nil {
		return err
	}
	g.observer.Progress(g.summary.Bytes, g.total)
	packed := warc.Format().IsPack()
	f.noSidecar = packed
	badFields, imported := cappedReporter{group: g}, packed || layout.IsImported(f.Path)
	takenDown := 0
	scanner := container.Scanner[soundRecord]{
		Shared: true,
		Visit:  func(r *record.Record) (soundRecord, error) { return checkRecord(r, imported, packed) },
		Emit: func(s soundRecord, span container.Span) error {
			g.summary.Records++
			g.observer.Progress(g.summary.Bytes+f.bytesBefore(span.Offset), g.total)
			s.Offset, s.Length, f.noSidecar = span.Offset, span.Length, f.noSidecar || span.Shared
			if s.SURT != "" && g.isTakenDown(f, s.Record, imported) {
				takenDown++
			}
			if s.badField != "" {
				badFields.report(badFieldFinding(f, warc.Format(), s))
			}
			return keep(s)
		},
		Damaged: func(span container.Span, damage error) error {
			g.reportDamage(f, span, errors.Unwrap(damage))
			return nil
		},
	}
	err = capture.Scan(g.ctx, warc, 0, scanner, func(s *soundRecord, request cdxj.Request) { capture.KeyRecord(&s.Record, request) })
	if err != nil {
		return err
	}
	if takenDown > 0 {
		g.report(finding(TakenDown, f.Path, "the file holds %s that the takedown list has removed", records(takenDown)))
	}
	badFields.finish(f.Path, "records lack a valid field")
	if err := g.checkContainer(f, warc); err != nil {
		return err
	}
	if f.size == 0 && !f.open() && f.state == nil {
		g.report(finding(Lost, f.Path, "the file is empty"))
	}
	g.summary.Files++
	g.summary.Bytes += f.size
	g.observer.Progress(g.summary.Bytes, g.total)
	return nil
}

func (g *group) isTakenDown(f *file, rec resume.Record, imported bool) bool {
	subject := layout.SubjectOf(rec)
	subject.Collection, subject.Fetched = f.Collection, subject.Fetched && !imported
	return g.takedowns.Removes(subject)
}

// badFieldFinding counts a bad field as damage only in an uncompressed file. In any other,
// a checksum has shown that the record was written that way.
func badFieldFinding(f *file, format container.Format, s soundRecord) Finding {
	severity := Note
	if format == container.Plain {
		severity = Lost
	}
	return finding(severity, f.Path, "the record has no valid %s", s.badField).at(s.Offset, s.Length)
}

func (g *group) reportUnreadable(f *file, err error) {
	f.lost = []container.Span{{Length: f.size}}
	found := finding(Lost, f.Path, "the file cannot be read (%v)", err)
	found.Remedy = Restore
	g.report(found)
}

func (g *group) reportDamage(f *file, span container.Span, cause error) {
	f.lost, f.noSidecar = append(f.lost, span), f.noSidecar || span.Shared
	switch {
	case !f.isUncommitted(span):
		g.report(finding(Lost, f.Path, "%s", describeDamage(cause)).at(span.Offset, span.Length))
	case !g.live:
		found := finding(Note, f.Path, "a run stopped while it was writing here; nothing that it had saved is lost")
		g.reportUnfinished(found.at(span.Offset, span.Length))
	}
}

// describeDamage puts a decompressor's terse complaint in context.
func describeDamage(cause error) string {
	text := cause.Error()
	if strings.HasPrefix(text, "gzip: ") || strings.HasPrefix(text, "flate: ") {
		return "the compressed record is damaged (" + text + ")"
	}
	return text
}
