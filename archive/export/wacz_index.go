package export

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// blocksFile has the name by which pywb, too, finds a package's index.
const blocksFile = "index.cdx.gz"

// A block ends after blockLines lines, at the first place where it may, or else at maxBlockLines.
const (
	blockLines    = 500
	maxBlockLines = 20_000
)

// A blockIndex is an index in two levels: its lines as a series of gzip members, and a
// summary with the first key of each. A viewer loads the summary, and a block when it needs one.
type blockIndex struct {
	lines   *cdxj.Sorter
	summary bytes.Buffer
}

// writeBlocks must come before writeSummary.
func (x *blockIndex) writeBlocks(w io.Writer) error {
	starts, err := x.blockStarts()
	if err != nil {
		return err
	}
	copies, err := x.copiesForViewer(starts)
	if err != nil {
		return err
	}
	defer copies.Close()
	var text, block bytes.Buffer
	zw, offset := gzip.NewWriter(nil), 0
	flush := func() error {
		block.Reset()
		zw.Reset(&block)
		fmt.Fprintf(&x.summary, "%s ", keyAndDate(text.Bytes()))
		_, _ = text.WriteTo(zw) // into memory
		_ = zw.Close()
		fmt.Fprintf(&x.summary, `{"offset": %d, "length": %d, "digest": "sha256:%x"}`+"\n", offset, block.Len(), sha256.Sum256(block.Bytes()))
		offset += block.Len()
		_, err := block.WriteTo(w)
		return err
	}
	for line, err := range cdxj.Merge(x.lines.All(), copies.All()) {
		if err == nil && len(starts) > 0 && keyAndDate(line) == starts[0] {
			starts, err = starts[1:], flush()
		}
		if err != nil {
			return err
		}
		text.Write(line)
		text.WriteByte('\n')
	}
	if text.Len() == 0 {
		return nil
	}
	return flush()
}

func (x *blockIndex) writeSummary(w io.Writer) error {
	_, err := fmt.Fprintf(w, `!meta 0 {"format": "cdxj-gzip-1.0", "filename": %q}`+"\n%s", blocksFile, &x.summary)
	return err
}

func keyAndDate(line []byte) string {
	start, _, _ := bytes.Cut(line, []byte(" {"))
	return string(start)
}

// blockStarts returns the key and date at which each block but the first begins.
// ReplayWeb.page looks for a picture or a script among all the URLs with its path,
// whatever their query, and gives up after seven blocks. So among the URLs of one
// path, only a page starts a block.
func (x *blockIndex) blockStarts() (starts []string, _ error) {
	var previous cdxj.Line
	count := 0
	for line, err := range parseLines(x.lines.All(), cdxj.Parse) {
		if err != nil {
			return nil, err
		}
		path, _, _ := strings.Cut(line.Key, "?")
		previousPath, _, _ := strings.Cut(previous.Key, "?")
		mayStart := path != previousPath || line.MIME == "text/html" || count >= maxBlockLines
		if count >= blockLines && mayStart && (line.Key != previous.Key || line.Timestamp != previous.Timestamp) {
			starts, count = append(starts, line.Key+" "+line.Timestamp), 0
		}
		previous = line
		count++
	}
	return starts, nil
}

// copiesForViewer returns the lines that ReplayWeb.page would look for in the wrong block,
// again under the key that it looks for. Its keys differ from pywb's: they keep a final
// slash, escapes and session IDs. The caller must close the result.
func (x *blockIndex) copiesForViewer(starts []string) (*cdxj.Sorter, error) {
	blockOf := func(keyAndDate string) int {
		return sort.Search(len(starts), func(i int) bool { return starts[i] > keyAndDate })
	}
	copies := cdxj.NewSorter("")
	for line, err := range parseLines(x.lines.All(), cdxj.Parse) {
		if err == nil {
			key := viewerKey(line.Request.URL(line.URL))
			if key != line.Key && blockOf(key+" "+line.Timestamp) != blockOf(line.Key+" "+line.Timestamp) {
				line.Key = key
				err = copies.Add(line.Append(nil))
			}
		}
		if err != nil {
			_ = copies.Close()
			return nil, err
		}
	}
	return copies, nil
}

var numberedWWW = regexp.MustCompile(`^www\d*\.`)

// viewerKey returns the key by which ReplayWeb.page looks a URL up.
func viewerKey(url string) string {
	u, _ := weburl.Split(strings.ToLower(weburl.EscapeUnsafe(url)))
	labels := strings.Split(numberedWWW.ReplaceAllString(u.Host, ""), ".")
	slices.Reverse(labels)
	u.Host = strings.Join(labels, ",")
	key := u.Authority() + ")" + u.Path
	if len(u.Query) > 1 {
		parameters := strings.Split(u.Query[1:], "&")
		slices.Sort(parameters)
		key += "?" + strings.Join(parameters, "&")
	}
	return key
}
