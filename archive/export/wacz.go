package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"time"
)

// writeWACZ writes a package of version 1.1.1, the latest that validators take.
func (j *job) writeWACZ(ctx context.Context) error {
	warc := j.newWARCWriter("data.warc.gz")
	defer warc.close()
	warc.pages = newWACZPages(j)
	defer warc.pages.sorter.Close()
	if err := warc.list(ctx); err != nil {
		return err
	}
	return writeWhole(j.Output, func(w io.Writer) error {
		p := &waczPackage{zip: newZIPWriter(w), created: time.Now().UTC()}
		// Readers fetch ranges of the WARC and of the index, so those are not deflated.
		p.add("archive/"+warc.filename, zip.Store, func(w io.Writer) error { return warc.write(ctx, w) })
		index := &blockIndex{lines: warc.index}
		p.add("indexes/"+blocksFile, zip.Store, index.writeBlocks)
		p.add("indexes/index.idx", zip.Deflate, index.writeSummary)
		if p.err != nil {
			return p.err
		}
		manifest, err := j.describeWACZ(warc.pages)
		if err != nil {
			return err
		}
		if err := warc.pages.addLists(p); err != nil {
			return err
		}
		return p.close(manifest)
	})
}

// waczManifest is the content of datapackage.json.
type waczManifest struct {
	Profile      string `json:"profile"`
	Version      string `json:"wacz_version"`
	Title        string `json:"title,omitempty"`
	Description  string `json:"description,omitempty"`
	MainPageURL  string `json:"mainPageUrl,omitempty"`
	MainPageDate string `json:"mainPageDate,omitempty"`
	Software     string `json:"software"`
	Created      string `json:"created"`
	// ReplayWeb.page shows the title and description that it finds here, not the standard ones.
	Metadata struct {
		Title       string `json:"title,omitempty"`
		Description string `json:"desc,omitempty"`
	} `json:"metadata"`
	Resources []waczResource `json:"resources"`
}

func (j *job) describeWACZ(pages *waczPages) (waczManifest, error) {
	m := waczManifest{Profile: "data-package", Version: "1.1.1", Software: j.Software, Title: j.Title, Description: j.Description}
	main, err := j.findMainPage(j.codec.captures(pages.sorter.All()))
	if err != nil {
		return m, err
	}
	if main.URL != "" {
		m.MainPageURL, m.MainPageDate = main.URL, main.Time().Format(time.RFC3339)
		m.Title = cmp.Or(m.Title, pages.titleOf(main.Capture), main.site)
		m.Description = cmp.Or(m.Description, fmt.Sprintf("Pages of %s, captured from %s to %s.",
			main.site, pages.first.Format(time.DateOnly), pages.last.Format(time.DateOnly)))
	}
	// Given a description, it opens on that and not on the pages, which a made-up one is not worth.
	m.Metadata.Title, m.Metadata.Description = m.Title, j.Description
	j.report.MainPage = main.URL
	return m, nil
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
func (p *waczPackage) close(m waczManifest) error {
	m.Created, m.Resources = p.created.Format(time.RFC3339), p.resources
	manifest := jsonLine(m)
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
