package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sitewarc/archive/layout"
	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/archive/tree"
)

// ConversionReportFile is the report's name in the output of [Convert].
const ConversionReportFile = "conversion_report.json"

// ConvertOptions say what [Convert] reads and writes.
type ConvertOptions struct {
	Input  string
	Output string       // empty for the sibling <Input>_utf8
	From   page.Charset // if set, the charset of every text
	Force  bool         // write into an Output that exists

	// Progress, unless nil, is kept up to date.
	Progress *Progress
}

// A ConversionReport says what [Convert] did.
type ConversionReport struct {
	Input     string         `json:"input"`
	Output    string         `json:"output"`
	Converted int            `json:"converted"`  // bodies now in UTF-8
	Encodings map[string]int `json:"encodings"`  // those bodies, by the charset they had
	Binary    int            `json:"binary"`     // bodies copied because they are not text
	Copied    int            `json:"copied"`     // other files
	TakenDown int            `json:"taken_down"` // bodies of an earlier run, deleted because of a takedown
	Failed    int            `json:"failed"`
	Failures  []FileProblem  `json:"failures"` // copied unchanged, if they could be read
	Warnings  []FileProblem  `json:"warnings"` // converted, with U+FFFD for a few stray bytes
}

// A FileProblem is what went wrong with one file of the input.
type FileProblem struct {
	File     string `json:"file"`
	Encoding string `json:"encoding,omitempty"`
	Reason   string `json:"reason"`
}

// Convert copies a folder that holds capture trees, with the text of each .body
// file in UTF-8. It leaves out what would make pywb or a writer take the copy
// for a site, and never changes the input. Captures that a site has taken down are
// left out, and deleted from an earlier copy.
func Convert(ctx context.Context, o ConvertOptions) (*ConversionReport, error) {
	if err := o.resolvePaths(); err != nil {
		return nil, err
	}
	out, err := openFolder(o.Output)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	if err := out.clear(ConversionReportFile); err != nil {
		return nil, err
	}
	o.Progress = cmp.Or(o.Progress, new(Progress))
	c := &conversion{ConvertOptions: o, out: out, report: ConversionReport{
		Input: o.Input, Output: o.Output, Encodings: map[string]int{}, Failures: []FileProblem{}, Warnings: []FileProblem{},
	}}
	workers, workCtx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0) + 1)
	workers.Go(func() error { return c.walk(workCtx, workers, ".", nil) })
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	return &c.report, c.writeReport()
}

type conversion struct {
	ConvertOptions
	out folder

	mu     sync.Mutex
	report ConversionReport
}

func (c *conversion) note(change func(*ConversionReport)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.report)
}

func (c *conversion) fail(p FileProblem) {
	c.note(func(r *ConversionReport) { r.Failed, r.Failures = r.Failed+1, append(r.Failures, p) })
}

func (c *conversion) source(name string) string {
	return filepath.Join(c.Input, filepath.FromSlash(name))
}

// walk hands the files below dir to the workers. It reads a directory in
// batches, since that of a capture tree may have a million entries.
func (c *conversion) walk(ctx context.Context, workers *errgroup.Group, dir string, takedowns *layout.TakedownList) (err error) {
	if takedowns == nil { // no site has been entered yet
		if takedowns, err = c.takedownsAt(dir); err == nil && !takedowns.Empty() {
			err = c.followTakedowns(ctx, dir, takedowns)
		}
		if err != nil {
			return err
		}
	}
	d, err := os.Open(c.source(dir))
	if err != nil {
		c.fail(FileProblem{File: dir, Reason: err.Error()})
		return nil
	}
	defer d.Close()
	if err := c.out.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for ctx.Err() == nil {
		entries, err := d.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case c.isLeftOut(name), name == ConversionReportFile, ctx.Err() != nil, c.isTakenDown(name, takedowns):
			case entry.IsDir():
				if err := c.walk(ctx, workers, name, takedowns); err != nil {
					return err
				}
			default:
				c.Progress.total.Add(1)
				workers.Go(func() error { return c.file(ctx, name) })
			}
		}
	}
	return ctx.Err()
}

// isLeftOut reports whether a file or folder makes a site directory of its parent.
func (c *conversion) isLeftOut(name string) bool {
	if !slices.Contains([]string{"collections", "state", "config.yaml"}, path.Base(name)) {
		return false
	}
	return slices.ContainsFunc([]string{"captures", "collections/content", "collections/media", "collections/style"}, func(sign string) bool {
		info, err := os.Stat(c.source(path.Join(path.Dir(name), sign)))
		return err == nil && info.IsDir()
	})
}

// file converts or copies one file. Only a failure to write is an error.
func (c *conversion) file(ctx context.Context, name string) error {
	defer c.Progress.done.Add(1)
	isBody := strings.HasSuffix(name, tree.BodySuffix)
	if target, err := os.Readlink(c.source(name)); err == nil && !isBody {
		c.note(func(r *ConversionReport) { r.Copied++ })
		return replace(c.out.Root, name, func() error { return c.out.Symlink(target, name) })
	}
	f, modified, err := openRegular(c.source(name))
	if err != nil {
		c.fail(FileProblem{File: name, Reason: err.Error()})
		return nil
	}
	defer f.Close()
	if isBody {
		return c.body(ctx, name, f, modified)
	}
	c.note(func(r *ConversionReport) { r.Copied++ })
	return c.out.write(name, modified, copyOf(parallel.Interruptible(ctx, f)))
}

// openRegular opens a file, but not a pipe or a device, which may never end.
func openRegular(name string) (*os.File, time.Time, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, time.Time{}, err
	}
	if !info.Mode().IsRegular() {
		return nil, time.Time{}, errors.New("not a regular file")
	}
	f, err := os.Open(name)
	return f, info.ModTime(), err
}

func (c *conversion) body(ctx context.Context, name string, f *os.File, modified time.Time) error {
	meta := readMeta(strings.TrimSuffix(f.Name(), tree.BodySuffix) + tree.MetaSuffix)
	text, err := page.NewDecoder(f, meta.URL, meta.contentType, page.DecodeOptions{From: c.From, Redeclare: true})
	if err != nil {
		c.fail(FileProblem{File: name, Reason: err.Error()})
		return nil
	}
	if err := c.out.write(name, modified, copyOf(parallel.Interruptible(ctx, text))); err != nil {
		return err
	}
	places, garbled := text.Damage()
	problem := FileProblem{name, text.Charset.String(), fmt.Sprintf("%d of its byte sequences are not valid %s", places, text.Charset)}
	if garbled {
		c.fail(problem)
		if _, err := f.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return c.out.write(name, modified, copyOf(parallel.Interruptible(ctx, f)))
	}
	c.note(func(r *ConversionReport) {
		if text.Format == media.Binary {
			r.Binary++
			return
		}
		r.Converted++
		r.Encodings[text.Charset.String()]++
		if places > 0 {
			r.Warnings = append(r.Warnings, problem)
		}
	})
	return nil
}

func (c *conversion) writeReport() error {
	for _, problems := range [][]FileProblem{c.report.Failures, c.report.Warnings} {
		slices.SortFunc(problems, func(a, b FileProblem) int { return strings.Compare(a.File, b.File) })
	}
	return c.out.write(ConversionReportFile, time.Time{}, func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		enc.SetIndent("", "  ")
		return enc.Encode(c.report)
	})
}
