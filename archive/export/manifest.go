package export

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"os"

	"sitewarc/cdxj"
)

// An entry is a line of the manifest.
type entry struct {
	File      string `json:"file"`
	URL       string `json:"url"`
	Timestamp string `json:"timestamp"`
	Status    int    `json:"status"`
	MIME      string `json:"mime"`
	Size      int64  `json:"size"`
	Truncated bool   `json:"truncated,omitempty"`
	Undecoded int    `json:"undecoded,omitempty"` // places where the text has U+FFFD for bytes of no known meaning
}

// A manifest collects the lines of the files that are being written. Until it is
// written itself, they are also among the leftovers.
type manifest struct {
	sorted    *cdxj.Sorter
	leftovers *os.File
	buffer    *bufio.Writer
	earlier   int64 // the size of the sorted lines that the leftovers had before
}

// newManifest must follow [job.followTakedowns]. The caller must close the manifest.
func newManifest(out folder, scratch string) (*manifest, error) {
	file, err := out.OpenFile(leftoversFile, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	earlier, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &manifest{cdxj.NewSorter(scratch), file, bufio.NewWriter(file), earlier}, nil
}

func (m *manifest) add(e entry) error {
	line := jsonLine(e)
	_, err := m.buffer.Write(line)
	return cmp.Or(err, m.sorted.Add(line))
}

// write completes the export, and leaves in the leftovers only the files that it did not replace.
func (m *manifest) write(out folder, scratch string) error {
	left := cdxj.NewSorter(scratch)
	defer left.Close()
	for line, err := range withOtherFiles(cdxj.Read(io.NewSectionReader(m.leftovers, 0, m.earlier)), m.sorted.All()) {
		if err == nil {
			err = left.Add(line)
		}
		if err != nil {
			return err
		}
	}
	if err := cmp.Or(m.buffer.Flush(), m.leftovers.Close(), out.writeLines(ManifestFile, m.sorted.All())); err != nil {
		return err
	}
	return out.replaceLeftovers(left.All())
}

func (m *manifest) close() {
	_, _, _ = m.buffer.Flush(), m.leftovers.Close(), m.sorted.Close() // write reports these, if it is reached
}

// withOtherFiles returns the lines whose file no line of listed has. Both must be sorted.
func withOtherFiles(lines, listed cdxj.Lines) cdxj.Lines {
	// The file is a line's first field. With its closing quote, it sorts as the line does.
	fileOf := func(line []byte) []byte {
		field, _, _ := bytes.Cut(line, []byte(`,"url":"`))
		return field
	}
	return func(yield func([]byte, error) bool) {
		next, stop := iter.Pull2(listed)
		defer stop()
		other, otherErr, more := next()
		for line, err := range lines {
			for more && otherErr == nil && bytes.Compare(fileOf(other), fileOf(line)) < 0 {
				other, otherErr, more = next()
			}
			if err = cmp.Or(err, otherErr); (err != nil || !bytes.Equal(fileOf(other), fileOf(line))) && !yield(line, err) {
				return
			}
		}
	}
}
