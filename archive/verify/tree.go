package verify

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/site"
	"sitewarc/archive/tree"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// treeCheck compares the capture tree with what would be written from the
// records now.
type treeCheck struct {
	*siteCheck
	tree    tree.Tree
	reader  *reader.Reader
	written int64        // the ID of the last record whose files are known to be on disk
	names   *cdxj.Sorter // the names of bodies, each with [nameExpected] or [nameFound] after it
}

func (s *siteCheck) checkTree(reader *reader.Reader) error {
	if s.state == nil {
		return nil
	}
	if setting, err := s.state.Get(resume.Tree); err != nil || setting != resume.TreeOn {
		return err
	}
	written, err := s.state.Get(resume.TreeWritten)
	if err != nil {
		return err
	}
	t := &treeCheck{s, s.layout.Tree(disk.FS{}), reader, written, cdxj.NewSorter("")}
	defer t.names.Close()
	if err := t.checkCaptures(); err != nil {
		return err
	}
	return t.checkSurplusBodies()
}

func (t *treeCheck) checkCaptures() error {
	wrong, behind := cappedReporter{group: &t.group}, false
	err := parallel.Pipeline[resume.Record, checkResult]{
		Seeks: true,
		Work:  func(rec resume.Record) checkResult { return resultOf(t.checkCapture(rec)) },
		Emit: func(rec resume.Record, v checkResult) error {
			behind = rec.ID > t.written
			return cmp.Or(v.reportTo(&wrong), t.names.Add([]byte(string(site.TreeName(rec))+nameExpected)))
		},
	}.Run(t.ctx, t.state.Captures())
	if err != nil {
		return err
	}
	wrong.finish(t.tree.Dir, "captures have a file that is missing or wrong")
	if behind {
		t.reportUnfinished(finding(Note, t.tree.Dir, "a run stopped before it had written the last captures to the tree"))
	}
	return nil
}

func (t *treeCheck) checkCapture(rec resume.Record) (*Finding, error) {
	f := t.byName[fileName{layout.Collection(rec.Collection), rec.Filename}]
	if rec.ID > t.written || f == nil || f.stateIsWrong || f.isLost(rec.Offset) || t.takedowns.Removes(layout.SubjectOf(rec)) {
		return nil, nil // its files are not expected, or there is no sound record to compare them with
	}
	resp, err := t.reader.Open(reader.Capture{Line: capture.LineOf(rec), Place: f.Place})
	if errors.Is(err, reader.ErrNoOriginal) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer resp.Close()
	name, meta := site.TreeName(rec), site.MetaOf(rec, resp)
	path := t.tree.Body(name)
	if err = t.compareBody(path, resp, meta); err == nil {
		path = t.tree.Meta(name)
		err = t.compareMeta(path, rec, meta)
	}
	var found Finding
	switch {
	case errors.Is(err, fs.ErrNotExist):
		found = finding(Mismatch, path, "the file is missing (%s at %s)", rec.URL, rec.Timestamp)
	case errors.Is(err, errDiffers):
		found = finding(Mismatch, path, "the file differs from the record at offset %d of %s", rec.Offset, f.Path)
	default:
		return nil, err
	}
	return &found, nil
}

var errDiffers = errors.New("the file differs from its record")

// compareBody returns [errDiffers] unless the file holds the response's body. It fills in
// the fields of meta that come from reading the body.
func (t *treeCheck) compareBody(path string, resp *reader.Response, meta *tree.Meta) error {
	body, err := os.Open(path)
	if err != nil {
		return err
	}
	defer body.Close()
	info, err := body.Stat()
	if err != nil {
		return err
	}
	if resp.Capture.IsRevisit() && resp.Size == info.Size() && t.isOriginalsBody(info, resp.Original) {
		meta.Size = info.Size()
		return nil
	}
	same := &fileComparer{file: body}
	if err := site.CopyBody(same, resp, meta); err != nil || same.err != nil {
		return errors.Join(err, same.err)
	}
	if same.differs || meta.Size != info.Size() {
		return errDiffers
	}
	return nil
}

// isOriginalsBody reports whether a revisit's body is a link to its original's,
// which is compared when the original is checked.
func (t *treeCheck) isOriginalsBody(info fs.FileInfo, original reader.Capture) bool {
	originalInfo, err := os.Stat(t.tree.Body(tree.NameOf(weburl.Key(original.URL), original.Timestamp, 1)))
	return err == nil && !original.IsRevisit() && os.SameFile(info, originalInfo)
}

// A fileComparer is a writer that compares what it is given with the next bytes of a file.
type fileComparer struct {
	file    io.Reader
	buffer  []byte
	differs bool
	err     error
}

func (c *fileComparer) Write(p []byte) (int, error) {
	c.buffer = slices.Grow(c.buffer[:0], len(p))
	stored := c.buffer[:len(p)]
	n, err := io.ReadFull(c.file, stored)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		c.err = err
	}
	c.differs = c.differs || !bytes.Equal(stored[:n], p)
	return len(p), nil
}

func (t *treeCheck) compareMeta(path string, rec resume.Record, meta *tree.Meta) error {
	stored, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	expected, err := json.Marshal(meta)
	if err != nil || bytes.Equal(bytes.TrimSpace(stored), expected) {
		return err
	}
	var a, b tree.Meta
	if json.Unmarshal(stored, &a) != nil || json.Unmarshal(expected, &b) != nil {
		return errDiffers
	}
	a.DecodeError = b.DecodeError // its wording may change between versions
	if reflect.DeepEqual(a, b) {
		return nil
	}
	// An imported capture may have several records, or several possible originals.
	if rec.Source == "" && a.Timestamp == b.Timestamp && a.Size == b.Size && reader.PayloadKey(a.Digest) == reader.PayloadKey(b.Digest) {
		return nil
	}
	return errDiffers
}
