package export

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// A folderFormat is a format that is a directory of files.
type folderFormat interface {
	// name returns the name that a capture wants, or errLeftOut.
	name(c reader.Capture, plain fileName) (fileName, error)
	// write writes the planned files, calling [job.writeFiles] once.
	write(ctx context.Context, out folder, p plan) error
}

// errLeftOut says that a format has no file for a capture.
var errLeftOut = errors.New("left out")

func (j *job) writeFolder(ctx context.Context, format folderFormat) error {
	if j.IsZipped() {
		return writeZIP(j.Output, func(dir string) error { return j.fillFolder(ctx, dir, format) })
	}
	return j.fillFolder(ctx, j.Output, format)
}

func (j *job) fillFolder(ctx context.Context, dir string, format folderFormat) error {
	out, err := openFolder(dir)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := out.clear(ManifestFile); err != nil {
		return err
	}
	p := newPlan(j.scratch, &j.codec)
	defer p.sorter.Close()
	if err := j.fillPlan(ctx, p, format); err != nil {
		return err
	}
	j.Progress.final.Store(true)
	return format.write(ctx, out, p)
}

func (j *job) fillPlan(ctx context.Context, p plan, format folderFormat) error {
	type naming struct {
		wish
		err error
	}
	return parallel.Pipeline[reader.Capture, naming]{
		Small: true,
		Work: func(c reader.Capture) naming {
			u, _ := weburl.Split(c.URL) // a selection admits only URLs that split
			name := nameOf(u)
			if c.Request.Method != "" { // the plain name is for what a GET gives
				name = fileName{Stem: name.Stem + "@" + readable(shortened(c.Request.Method, 10)), Extension: name.Extension}
			}
			if j.Selection.AllVersions {
				name = name.dated(c.Timestamp)
			}
			name, err := format.name(c, name)
			if err != nil {
				return naming{err: err}
			}
			return naming{wish: wishOf(c, name, j.identityOf(c))}
		},
		Emit: func(c reader.Capture, w naming) error {
			if errors.Is(w.err, errLeftOut) {
				return nil
			} else if w.err != nil {
				return j.tolerate(c, w.err)
			}
			j.Progress.total.Add(1)
			return p.add(w.wish)
		},
	}.Run(ctx, j.selected())
}

// identityOf returns what tells a capture's file from the others that want its name.
func (j *job) identityOf(c reader.Capture) string {
	if j.Selection.AllVersions {
		return c.Request.URL(c.Timestamp + " " + j.reader.Identity(c))
	}
	return c.Page()
}

// An outcome is what came of writing one file.
type outcome struct {
	capture reader.Capture
	entry   entry
	cut     error // why the file, though written, is not as it should be
	err     error
}

// writeFile writes what content makes of a capture's payload.
func (j *job) writeFile(ctx context.Context, out folder, f file, content func(*reader.Response, io.Reader) (io.Reader, error)) outcome {
	resp, err := j.reader.Open(f.Capture)
	if err != nil {
		return outcome{capture: f.Capture, err: unreadable{err}}
	}
	defer resp.Close()
	e := entry{File: f.name, URL: f.URL, Timestamp: f.Timestamp, Status: resp.Head.Status, MIME: record.MediaType(resp.ContentType())}
	r, err := content(resp, parallel.Interruptible(ctx, captureReader{resp}))
	if errors.Is(err, page.ErrTooLarge) {
		err = unreadable{err}
	}
	if err == nil {
		err = out.write(f.name, f.Time(), func(w io.Writer) (err error) {
			e.Size, err = record.Pour(w, r)
			return err
		})
	}
	if text, ok := r.(*page.Decoder); ok && err == nil {
		e.Undecoded, _ = text.Damage()
	}
	e.Truncated = resp.Truncated
	return outcome{capture: f.Capture, entry: e, err: err}
}

// writeFiles runs each pass on each planned file, then finish, and last writes
// the manifest, which marks the export as complete.
func (j *job) writeFiles(ctx context.Context, out folder, p plan, finish func() error, passes ...func(file) []outcome) error {
	manifest, err := newManifest(out, j.scratch)
	if err != nil {
		return err
	}
	defer manifest.close()
	for _, write := range passes {
		if err := j.writePass(ctx, p, write, manifest); err != nil {
			return err
		}
	}
	if err := cmp.Or(finish(), ignoreLists(out)); err != nil {
		return err
	}
	return manifest.write(out, j.scratch)
}

// ignoreLists keeps ripgrep and its like from searching the export's own lists, which
// would give a hit for any word of a URL. Lines that the file has already are kept.
func ignoreLists(out folder) error {
	const lines = "/" + ManifestFile + "\n/" + MissingFile + "\n"
	old, _ := out.ReadFile(ignoreFile) // usually there is none
	return out.write(ignoreFile, time.Time{}, copyOf(strings.NewReader(lines+strings.ReplaceAll(string(old), lines, ""))))
}

// writePass calls write for each planned file. One that gives no outcome is left to another pass.
func (j *job) writePass(ctx context.Context, p plan, write func(file) []outcome, manifest *manifest) error {
	return parallel.Pipeline[file, []outcome]{
		Small: true,
		Work:  write,
		Emit: func(_ file, outcomes []outcome) error {
			defer j.Progress.done.Add(int64(min(len(outcomes), 1)))
			for _, o := range outcomes {
				if o.err == nil {
					j.report.Written++
					j.report.Bytes += o.entry.Size
					j.report.Undecoded += min(o.entry.Undecoded, 1)
					if o.entry.Truncated {
						j.report.Truncated++
					}
					if o.cut != nil {
						j.fail(o.capture, o.cut)
					}
					o.err = manifest.add(o.entry)
				}
				if err := j.tolerate(o.capture, o.err); err != nil && !errors.Is(err, errLeftOut) {
					return err
				}
			}
			return nil
		},
	}.Run(ctx, p.files())
}

// jsonLine encodes a value that holds only strings, numbers and booleans.
func jsonLine(v any) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // such a value always can be
	return b.Bytes()
}
