package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

// waczWARC is the name of the one WARC in a package.
const waczWARC = "data.warc.gz"

// writeWACZ writes a package of version 1.1.1, the latest that validators take.
func (j *job) writeWACZ(ctx context.Context) error {
	records := cdxj.NewSorter(j.scratch)
	defer records.Close()
	if err := j.listRecords(ctx, records); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(j.Output), 0o777); err != nil {
		return fmt.Errorf("cannot make the output's directory: %w", err)
	}
	return disk.FS{}.Replace(j.Output, func(w io.Writer) error {
		p := &waczPackage{zip: zip.NewWriter(w), created: time.Now().UTC()}
		contents := &waczContents{job: j, index: cdxj.NewSorter(j.scratch), pages: cdxj.NewSorter(j.scratch), lost: map[string]bool{}}
		defer contents.index.Close()
		defer contents.pages.Close()
		// Readers fetch ranges of the WARC, so it is not deflated. pywb finds only an index named .cdx.
		p.add("archive/"+waczWARC, zip.Store, func(w io.Writer) error { return contents.writeWARC(ctx, w, records.All()) })
		p.add("indexes/index.cdx", zip.Deflate, linesAfter("", contents.index))
		p.add("pages/pages.jsonl", zip.Deflate, linesAfter(`{"format":"json-pages-1.0","id":"pages","title":"All Pages"}`+"\n", contents.pages))
		return p.close(j.Software)
	})
}

// listRecords lists the selected captures and the originals of their revisits:
// first all that hold a payload, in the order in which they are stored.
func (j *job) listRecords(ctx context.Context, records *cdxj.Sorter) error {
	add := func(c reader.Capture) error {
		return records.Add(j.codec.appendCapture(fmt.Appendf(nil, "%t %09d %019d\t", c.IsRevisit(), j.codec.number(c), c.Offset), c))
	}
	type found struct {
		original reader.Capture
		err      error
	}
	err := parallel.Pipeline[reader.Capture, found]{
		Work: func(c reader.Capture) found {
			original, err := j.reader.Original(c)
			return found{original, err}
		},
		Emit: func(c reader.Capture, f found) error {
			switch {
			case f.err != nil:
				return j.tolerate(c, unreadable{f.err})
			case c.IsRevisit():
				return cmp.Or(add(f.original), add(c))
			}
			return add(c)
		},
	}.Run(ctx, j.selected())
	for _, readErr := range records.All() {
		j.Progress.total.Add(1)
		err = cmp.Or(err, readErr)
	}
	j.Progress.final.Store(true)
	return err
}

func linesAfter(header string, lines *cdxj.Sorter) func(io.Writer) error {
	return func(w io.Writer) (err error) {
		if _, err = io.WriteString(w, header); err == nil {
			_, err = lines.WriteTo(w)
		}
		return err
	}
}

// A waczPackage is a ZIP file that lists its members. After an error, it adds no more.
type waczPackage struct {
	zip       *zip.Writer
	created   time.Time
	resources []waczResource
	err       error
}

type waczResource struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Hash  string `json:"hash"`
	Bytes int64  `json:"bytes"`
}

func (p *waczPackage) add(name string, method uint16, content func(io.Writer) error) {
	var member io.Writer
	if p.err == nil {
		member, p.err = p.zip.CreateHeader(&zip.FileHeader{Name: name, Method: method, Modified: p.created})
	}
	if p.err == nil {
		hash, size := sha256.New(), new(byteCount)
		p.err = content(io.MultiWriter(member, hash, size))
		p.resources = append(p.resources, waczResource{path.Base(name), name, fmt.Sprintf("sha256:%x", hash.Sum(nil)), int64(*size)})
	}
}

// close adds the manifest and its digest.
func (p *waczPackage) close(software string) error {
	manifest := jsonLine(map[string]any{
		"profile": "data-package", "wacz_version": "1.1.1", "software": software,
		"created": p.created.Format(time.RFC3339), "resources": p.resources,
	})
	digest := jsonLine(map[string]string{"path": "datapackage.json", "hash": fmt.Sprintf("sha256:%x", sha256.Sum256(manifest))})
	p.add("datapackage.json", zip.Deflate, copyOf(bytes.NewReader(manifest)))
	p.add("datapackage-digest.json", zip.Deflate, copyOf(bytes.NewReader(digest)))
	if p.err != nil {
		return p.err
	}
	return p.zip.Close()
}

type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}
