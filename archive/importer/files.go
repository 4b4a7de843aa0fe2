package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/media"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// Plain is files that are to become resource records.
type Plain struct {
	Paths []string // folders, and files
	// URL is that of each folder. One file has this very URL, unless it ends in "/".
	URL  string
	Date time.Time // zero for now
}

// Errors of a [Plain.URL].
var (
	ErrBadURL = errors.New("the files' address is not usable")
	ErrQuery  = errors.New("a URL with a query can only be that of one file")
)

// Reasons why a plain file is refused.
var (
	ErrDateTaken = errors.New("has other content at that date")
	ErrTakenDown = errors.New("was taken down with this very content")
)

// plainFile is a file to import, or a reason to pass one over.
type plainFile struct {
	path, url string
	size      int64
	skipped   string
}

// Files imports plain files into the site at dir. Hidden ones are passed over, and
// so is one that its URL already has: at the date given, or else as its latest capture.
func Files(ctx context.Context, plain Plain, dir string, opts site.Options, observer Observer) (Summary, error) {
	files, err := plain.files(dir)
	if err != nil {
		return Summary{}, err
	}
	var total, done, found int64
	for file, err := range files {
		if err != nil {
			return Summary{}, err
		}
		total += file.size
		if file.skipped == "" {
			found++
		}
	}
	if found == 0 {
		return Summary{}, fmt.Errorf("there is no file to import in %s", strings.Join(plain.Paths, " or "))
	}
	date := cmp.Or(plain.Date, time.Now())
	type made struct {
		entry *capture.Entry // nil if the site has the file
		err   error
	}
	return into(ctx, dir, opts, observer, func(im *importer) error {
		return parallel.Pipeline[plainFile, made]{
			Work: func(file plainFile) (m made) {
				if file.skipped == "" {
					m.entry, m.err = im.resource(file, date, !plain.Date.IsZero())
				}
				return m
			},
			Emit: func(file plainFile, m made) error {
				done += file.size
				observer.Progress(done, total)
				if errors.Is(m.err, ErrDateTaken) || errors.Is(m.err, ErrTakenDown) {
					im.summary.Refused++
					observer.Failed(file.path, fmt.Errorf("%s was left out: %w", file.path, m.err))
					return nil
				}
				return cmp.Or(m.err, im.addFile(file, m.entry))
			},
			Discard: func(m made) {
				if m.entry != nil {
					_ = m.entry.Close() // the temporary folder is emptied anyway
				}
			},
		}.Run(ctx, files)
	})
}

func (im *importer) addFile(file plainFile, entry *capture.Entry) error {
	if file.skipped != "" {
		im.observer.Notice(file.path + " was passed over: " + file.skipped)
		return nil
	}
	im.summary.Files++
	if entry == nil {
		im.summary.Known++
		return nil
	}
	return im.add(pending{Entry: entry, capture: true})
}

// urlEscaper escapes what would mean something else in a URL. [weburl.TargetURI] does the rest.
var urlEscaper = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23", `\`, "%5C", `"`, "%22", "<", "%3C", ">", "%3E")

// files returns a stream that can be read more than once. It keeps out of the site.
func (p Plain) files(site string) (iter.Seq2[plainFile, error], error) {
	base, ok := weburl.Split(p.URL)
	if !ok || !base.IsHTTP() {
		return nil, ErrBadURL
	}
	base.User = "" // no record may hold a password
	if info, err := os.Stat(p.Paths[0]); err == nil && !info.IsDir() && len(p.Paths) == 1 && (base.Query != "" || !strings.HasSuffix(base.Path, "/")) {
		file := plainFile{path: p.Paths[0], url: base.String(), size: info.Size()}
		return func(yield func(plainFile, error) bool) { yield(file, nil) }, nil
	}
	if base.Query != "" {
		return nil, ErrQuery
	}
	return func(yield func(plainFile, error) bool) {
		for _, root := range p.Paths {
			if !walk(root, strings.TrimSuffix(base.String(), "/"), site, yield) {
				return
			}
		}
	}, nil
}

// walk follows no link but root itself, so that it publishes nothing from elsewhere.
func walk(root, url, site string, yield func(plainFile, error) bool) (more bool) {
	info, err := os.Stat(root)
	if err != nil {
		return yield(plainFile{}, err)
	}
	if !info.IsDir() {
		return yield(plainFile{path: root, url: url + "/" + urlEscaper.Replace(filepath.Base(root)), size: info.Size()}, nil)
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return yield(plainFile{}, err)
	}
	more = true
	for i := 0; more && i < len(entries); i++ {
		switch entry, path := entries[i], filepath.Join(root, entries[i].Name()); {
		case strings.HasPrefix(entry.Name(), "."), entry.IsDir() && disk.IsSame(path, site):
		case entry.IsDir():
			more = walk(path, url+"/"+urlEscaper.Replace(entry.Name()), site, yield)
		case entry.Type().IsRegular():
			more = walk(path, url, site, yield)
		case entry.Type()&fs.ModeSymlink != 0:
			more = yield(plainFile{path: path, skipped: "it is a symbolic link"}, nil)
		default:
			more = yield(plainFile{path: path, skipped: "it is not a regular file"}, nil)
		}
	}
	return more
}

// resource returns nil if the site has the file already.
func (im *importer) resource(file plainFile, date time.Time, dated bool) (*capture.Entry, error) {
	f, err := os.Open(file.path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	payload := im.site.NewPayload()
	defer payload.Close()
	if _, err := io.Copy(payload, f); err != nil {
		return nil, err
	}
	url := site.KeysOf(file.url)
	if held, err := im.holds(url, payload.Digest(), cdxj.Timestamp(date), dated); held || err != nil {
		return nil, err
	}
	free, err := im.freeSecond(url, payload.Digest(), date)
	if err != nil {
		return nil, err
	}
	if dated && !free.Equal(date) {
		return nil, fmt.Errorf("%s %w", file.url, ErrDateTaken)
	}
	if im.site.TakedownList().Removes(layout.Subject{URL: file.url, Timestamp: cdxj.Timestamp(free), Digest: payload.Digest(), Resource: true}) {
		return nil, fmt.Errorf("%s %w", file.url, ErrTakenDown)
	}
	start, err := io.ReadAll(io.LimitReader(payload.Reader(), media.SniffSize))
	if err != nil {
		return nil, err
	}
	return im.site.Resource(capture.Draft{URL: file.url, Date: free}, contentType(file.path, start), payload)
}

func (im *importer) holds(url resume.URL, digest, timestamp string, dated bool) (bool, error) {
	for rec, err := range im.site.State().CapturesOf(url) {
		if same := reader.PayloadKey(rec.Digest) == digest && rec.Type != "revisit"; err != nil || !dated || same && rec.Timestamp == timestamp {
			return same, err
		}
	}
	return false, nil
}

// freeSecond returns the first from date on in which a URL has no capture, or only
// a revisit of this payload. Of two in one second, replay may show either.
func (im *importer) freeSecond(url resume.URL, digest string, date time.Time) (time.Time, error) {
	rival := func(rec resume.Record) bool { return rec.Type != "revisit" || reader.PayloadKey(rec.Digest) != digest }
	for ; ; date = date.Add(time.Second) {
		captures, err := im.site.State().CapturesAt(url, cdxj.Timestamp(date))
		if !slices.ContainsFunc(captures, rival) {
			return date, err
		}
	}
}

// contentType believes an image's own first bytes, since a replacement often has
// another format than its name says. It states no charset, as it knows none.
func contentType(path string, start []byte) string {
	sniffed, named := record.MediaType(http.DetectContentType(start)), record.MediaType(mime.TypeByExtension(filepath.Ext(path)))
	if named == "" || strings.HasPrefix(sniffed, "image/") && strings.HasPrefix(named, "image/") {
		return sniffed
	}
	return named
}
