package export

import (
	"bufio"
	"cmp"
	_ "embed" // for the template
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"iter"
	"time"

	"sitewarc/cdxj"
)

// pagesPerIndex keeps each page of a site's index small enough for a browser.
const pagesPerIndex = 5000

//go:embed index.html
var indexSource string

var indexTemplate = template.Must(template.New(IndexFile).Parse(indexSource))

// A listedPage is a row of a site's index.
type listedPage struct{ File, Title, URL, Timestamp string }

func (p listedPage) Href() string  { return relative(IndexFile, p.File) }
func (p listedPage) Label() string { return cmp.Or(p.Title, p.URL) }

func (p listedPage) Date() string {
	t, _ := cdxj.ParseTimestamp(p.Timestamp)
	return t.Format(time.DateOnly)
}

// listedPages decodes lines of JSON.
func listedPages(lines cdxj.Lines) iter.Seq2[listedPage, error] {
	return parseLines(lines, func(line []byte) (p listedPage, err error) {
		err = json.Unmarshal(line, &p)
		return p, err
	})
}

type indexPage struct {
	Home           listedPage
	Pages          []listedPage
	Previous, Next string
}

// writeIndex lists pages at the top of a site, in the file called first and as many more as it takes.
func writeIndex(out folder, first string, home listedPage, pages iter.Seq2[listedPage, error]) error {
	name := func(number int) string {
		if number == 1 {
			return first
		}
		return fmt.Sprintf("_index-%d.html", number)
	}
	return inBatches(pages, pagesPerIndex, func(batch []listedPage, number int, last bool) error {
		index := indexPage{Home: home, Pages: batch}
		if number > 1 {
			index.Previous = name(number - 1)
		}
		if !last {
			index.Next = name(number + 1)
		}
		return out.write(name(number), time.Time{}, func(w io.Writer) error {
			buffered := bufio.NewWriter(w)
			return cmp.Or(indexTemplate.Execute(buffered, index), buffered.Flush())
		})
	})
}

// inBatches calls write with size pages at a time, numbering the calls from 1. It calls it at least once.
func inBatches(pages iter.Seq2[listedPage, error], size int, write func(batch []listedPage, number int, last bool) error) error {
	var batch []listedPage
	number := 1
	for p, err := range pages {
		if err == nil && len(batch) == size {
			err = write(batch, number, false)
			batch, number = nil, number+1
		}
		if err != nil {
			return err
		}
		batch = append(batch, p)
	}
	return write(batch, number, true)
}
