package site

import (
	"cmp"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/tree"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

const treeBatch = 256

// treeWriter is how far the tree has followed the records, by their IDs. The
// tree is always written from the WARCs, so one path serves a fresh capture, a
// crash, a repair and turning the tree on.
type treeWriter struct{ written, synced int64 }

// chooseTree settles whether the site keeps a tree: as the options say, else as
// the state remembers, else as its newest WARC does.
func (s *Site) chooseTree() error {
	setting, err := s.state.Get(resume.Tree)
	if err != nil {
		return err
	}
	s.keepsTree = setting == resume.TreeOn
	if s.opts.Tree != nil {
		s.keepsTree = *s.opts.Tree
	} else if setting == 0 {
		warcs, err := s.state.WARCs()
		if err != nil {
			return err
		}
		newest := layout.Warcinfo{Tree: !s.opts.Importing}
		for _, w := range warcs {
			if info := layout.ReadWarcinfo(s.PathOf(w)); info.ID > newest.ID {
				newest = info
			}
		}
		s.keepsTree = newest.Tree
	}
	if s.tree.synced, err = s.state.Get(resume.TreeWritten); err != nil {
		return err
	}
	s.tree.written = s.tree.synced
	return s.state.Update(func(tx *resume.Tx) error {
		if s.keepsTree {
			return tx.Set(resume.Tree, resume.TreeOn)
		}
		return tx.Set(resume.Tree, resume.TreeOff)
	})
}

// KeepsTree reports whether the site keeps a capture tree.
func (s *Site) KeepsTree() bool { return s.keepsTree }

// growTree writes the next batch of captures, and reports whether more may wait.
func (s *Site) growTree() (more bool, err error) {
	if !s.keepsTree {
		return false, nil
	}
	batch, err := s.state.CapturesAfter(s.tree.written, treeBatch)
	if len(batch) == 0 {
		return false, err
	}
	// New payloads are written side by side. The others follow in order, when the
	// bodies that they link to exist.
	earlier, err := s.state.EarlierHolders(s.tree.written, batch[len(batch)-1].ID)
	if err != nil {
		return false, err
	}
	follows := func(rec resume.Record) bool { return earlier[rec.ID] != nil || rec.Type == "revisit" }
	var writers errgroup.Group
	for part := range slices.Chunk(batch, 1+len(batch)/runtime.GOMAXPROCS(0)) {
		writers.Go(func() (err error) {
			for _, rec := range part {
				if err == nil && !follows(rec) {
					err = s.writeCapture(rec, nil)
				}
			}
			return err
		})
	}
	err = writers.Wait()
	for _, rec := range batch {
		if err == nil && follows(rec) {
			err = s.writeCapture(rec, earlier[rec.ID])
		}
	}
	if _, damaged := errors.AsType[*record.DamageError](err); damaged {
		err = s.NeedsRepair(err)
	}
	if err == nil {
		s.tree.written = batch[len(batch)-1].ID
	}
	return len(batch) == treeBatch, err
}

// writeCapture writes a capture's two files, linking its body to that of an
// earlier capture with the same payload if it can.
func (s *Site) writeCapture(rec resume.Record, earlier *resume.Record) error {
	if s.takedowns.Removes(layout.SubjectOf(rec)) {
		return nil // a backup has brought it back, until the next purge
	}
	t, name := s.Tree(s.opts.FS), TreeName(rec)
	var earlierCodings []string
	if earlier != nil {
		if TreeName(*earlier) == name {
			return nil // two records of one capture
		}
		if err := s.Read(*earlier, func(resp *reader.Response) error { earlierCodings = resp.Codings(); return nil }); err != nil {
			return err
		}
	}
	err := s.Read(rec, func(resp *reader.Response) (err error) {
		meta := MetaOf(rec, resp)
		linked := earlier != nil && slices.Equal(earlierCodings, resp.Codings())
		if linked {
			meta.Size, err = t.LinkBody(name, TreeName(*earlier))
		}
		switch {
		case !linked || err != nil:
			err = t.WriteBody(name, func(w io.Writer) error { return CopyBody(w, resp, meta) })
		case resp.Size < 0:
			err = CopyBody(io.Discard, resp, meta) // to learn whether it decodes, and to its end
		}
		if err != nil {
			return err
		}
		return t.WriteMeta(name, meta)
	})
	if errors.Is(err, reader.ErrNoOriginal) {
		return nil // an imported revisit may have no payload anywhere
	}
	return err
}

// syncTree makes the tree durable, and only then tells the state.
func (s *Site) syncTree() error {
	if s.tree.synced == s.tree.written {
		return nil
	}
	if err := s.opts.FS.SyncAll(string(s.Dir)); err != nil {
		return err
	}
	s.tree.synced = s.tree.written
	return s.state.Update(func(tx *resume.Tx) error { return tx.Set(resume.TreeWritten, s.tree.synced) })
}

// rewindTree has the tree written again from the record with the given ID on.
func (s *Site) rewindTree(tx *resume.Tx, id int64) error {
	s.tree = treeWriter{min(s.tree.written, id-1), min(s.tree.synced, id-1)}
	synced, err := tx.Get(resume.TreeWritten)
	if err != nil {
		return err
	}
	return tx.Set(resume.TreeWritten, min(synced, id-1))
}

// TreeName returns a capture's name in the tree.
func TreeName(rec resume.Record) tree.Name { return tree.NameOf(rec.URLKey, rec.Timestamp, rec.Serial) }

// MetaOf returns a capture's .meta.json, but for what [CopyBody] adds.
func MetaOf(rec resume.Record, resp *reader.Response) *tree.Meta {
	meta := &tree.Meta{
		URL: rec.URL, Timestamp: rec.Timestamp, Status: resp.Head.Status, MIME: record.MediaType(resp.ContentType()),
		Headers: make([][2]string, len(resp.Head.Fields)),
		Digest:  rec.Digest, DigestCheck: "mismatch", Truncated: resp.Truncated, Collection: rec.Collection,
		SourceURL: cmp.Or(resp.Header.Get(capture.FieldSourceURI), rec.URL),
	}
	for i, field := range resp.Head.Fields {
		meta.Headers[i] = [2]string{field.Name, field.Value}
	}
	switch rec.ListedDigest {
	case "":
		meta.DigestCheck = "none"
	case rec.Digest:
		meta.DigestCheck = "match"
	}
	meta.FetchedAt = rec.Timestamp
	if created, ok := resp.Header.Time(capture.FieldCreationDate); ok {
		meta.FetchedAt = cdxj.Timestamp(created)
	}
	if rec.Type == "revisit" {
		meta.RevisitOf = &tree.Original{URL: resp.Original.URL, Timestamp: resp.Original.Timestamp}
	}
	return meta
}

// A .body ends once it has passed both of these, so that a few small replies cannot fill
// the disk. The WARC holds the payload whole.
const (
	bodyFloor = 64 << 20
	bodyRatio = 200
)

var errBodyLimit = errors.New("decoded payload is over the tree's limit of 64 MiB and 200 times its stored size")

// CopyBody writes a capture's .body, and notes its size in meta. A payload that
// stops decoding gives the part that did, and meta says why.
func CopyBody(w io.Writer, resp *reader.Response, meta *tree.Meta) (err error) {
	body := &io.LimitedReader{R: resp, N: math.MaxInt64}
	if len(resp.Codings()) > 0 {
		body.N = max(bodyFloor, bodyRatio*resp.StoredSize())
	}
	meta.Size, err = record.Pour(w, body)
	if err == nil && body.N == 0 {
		err = errBodyLimit
	}
	meta.Truncated = resp.Truncated
	if err != nil && len(resp.Codings()) > 0 && !isStorageError(err) {
		meta.DecodeError, meta.Truncated = err.Error(), true
		return nil
	}
	return err
}
