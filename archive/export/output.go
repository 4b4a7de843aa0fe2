package export

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// The reasons for refusing an output. Each reads as the end of a sentence about it.
var (
	ErrOutputExists   = errors.New("already exists")
	ErrOutputNotEmpty = errors.New("is not empty")
	ErrNotFolder      = errors.New("is not a directory")
	ErrNotFile        = errors.New("is not a file")
	ErrWrongExtension = errors.New("is not a name for this format")
	ErrOverlapsInput  = errors.New("which is never modified")
)

// FormatOf returns the format that an output's name asks for, which is [Tree] unless
// its extension says otherwise.
func FormatOf(output string) Format {
	switch {
	case hasExtension(output, ".wacz"):
		return WACZ
	case hasExtension(output, ".warc", ".warc.gz"):
		return WARC
	case hasExtension(output, ".jsonl", ".jsonl.gz", ".ndjson", ".ndjson.gz"):
		return JSONL
	}
	return Tree
}

func hasExtension(name string, extensions ...string) bool {
	return slices.ContainsFunc(extensions, func(e string) bool { return strings.HasSuffix(strings.ToLower(name), e) })
}

// IsZipped reports whether the files of a tree, a text or a site go into a ZIP file.
func (o Options) IsZipped() bool {
	return o.Format.IsFolder() && hasExtension(o.Output, ".zip") && !isFolder(o.Output)
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// CheckOutput says why [Export] would refuse the output, and changes nothing.
func (o Options) CheckOutput() error {
	switch {
	case o.Stream != nil:
		return nil
	case o.Output == "":
		return errors.New("the output has no name")
	case !o.Format.IsFolder() && isFolder(o.Output):
		return fmt.Errorf("%s %w", o.Output, ErrNotFile)
	case !o.suitsName():
		return fmt.Errorf("%s %w", o.Output, ErrWrongExtension)
	case o.Format.IsFolder() && !o.IsZipped():
		return checkFolder(o.Output, o.Force)
	case o.Format == WARC:
		return errors.Join(checkFile(o.Output, o.Force), checkFile(IndexOf(o.Output), o.Force))
	}
	return checkFile(o.Output, o.Force)
}

// suitsName reports whether the output would be what its extension leads one to expect.
func (o Options) suitsName() bool {
	named := FormatOf(o.Output)
	packed := container.IsFileName(o.Output) || hasExtension(o.Output, ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar")
	switch {
	case o.Format.IsFolder() && isFolder(o.Output):
		return true
	case named != Tree || o.Format == WARC:
		return named == o.Format
	case o.Format == JSONL:
		return !packed && !hasExtension(o.Output, ".zip", ".csv", ".parquet")
	case o.Format == WACZ:
		return !packed && !hasExtension(o.Output, ".gz")
	}
	return !packed && !hasExtension(o.Output, ".gz", ".csv", ".json", ".parquet", ".txt", ".html", ".pdf", ".zim")
}

// checkFolder refuses an output that is a file, or that holds anything unless force is set.
func checkFolder(dir string, force bool) error {
	if info, err := os.Stat(dir); err != nil {
		return nil // making it will tell why
	} else if !info.IsDir() {
		return fmt.Errorf("%s %w", dir, ErrNotFolder)
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	if names, _ := d.Readdirnames(1); len(names) > 0 && !force {
		return fmt.Errorf("%s %w", dir, ErrOutputNotEmpty)
	}
	return nil
}

func checkFile(name string, force bool) error {
	info, err := os.Stat(name)
	switch {
	case os.IsPathSeparator(name[len(name)-1]), err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s %w", name, ErrNotFile)
	case err == nil && !force:
		return fmt.Errorf("%s %w", name, ErrOutputExists)
	}
	return nil
}

// checkInputs refuses an output that could replace any of the inputs.
func (o Options) checkInputs(in layout.Inputs) error {
	if o.Stream != nil {
		return nil
	}
	output := o.Output
	for _, site := range in.Sites { // a host's folder in the output could be the site directory itself
		if err := checkNoOverlap(output, site); err != nil {
			return err
		}
	}
	for _, file := range in.Files {
		if disk.IsSame(output, file) {
			return fmt.Errorf("the output %s is an input, %w", output, ErrOverlapsInput)
		}
	}
	return nil
}

// checkNoOverlap refuses an output inside an input directory or around it, where a
// file that is written could replace one that is to be read.
func checkNoOverlap(output, input string) error {
	switch {
	case disk.IsWithin(output, input):
		return fmt.Errorf("the output %s is inside the input %s, %w", output, input, ErrOverlapsInput)
	case disk.IsWithin(input, output):
		return fmt.Errorf("the output %s holds the input %s, %w", output, input, ErrOverlapsInput)
	}
	return nil
}

// writeWhole makes a file of what content writes. The file has its name only once it is whole.
func writeWhole(name string, content func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return fmt.Errorf("cannot make the output's directory: %w", err)
	}
	return disk.FS{}.Replace(name, content)
}

// writeZIP makes a ZIP file of what fill writes into a directory. That directory is
// temporary, and lies beside the file, where there is likely to be room.
func writeZIP(name string, fill func(dir string) error) error {
	return writeWhole(name, func(w io.Writer) error {
		dir, err := os.MkdirTemp(filepath.Dir(name), "."+filepath.Base(name)+"-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if err := fill(dir); err != nil {
			return err
		}
		z := newZIPWriter(w)
		return errors.Join(z.AddFS(os.DirFS(dir)), z.Close())
	})
}

// newZIPWriter returns a writer that deflates several times as fast as the standard one.
func newZIPWriter(w io.Writer) *zip.Writer {
	z := zip.NewWriter(w)
	deflater, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	z.RegisterCompressor(zip.Deflate, func(file io.Writer) (io.WriteCloser, error) {
		deflater.Reset(file) // the file before has been closed
		return deflater, nil
	})
	return z
}
