package export

import (
	"bufio"
	"cmp"
	_ "embed" // for the template
	"encoding/json"
	"fmt"
	"html/template"
	"io"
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

type indexPage struct {
	Pages          []listedPage
	Previous, Next string
}

func indexName(number int) string {
	if number == 1 {
		return IndexFile
	}
	return fmt.Sprintf("_index-%d.html", number)
}

// writeIndex lists pages, given as lines of JSON, at the top of a site.
func writeIndex(out folder, pages cdxj.Lines) error {
	index, number := indexPage{}, 1
	flush := func() error {
		return out.write(indexName(number), time.Time{}, func(w io.Writer) error {
			buffered := bufio.NewWriter(w)
			return cmp.Or(indexTemplate.Execute(buffered, index), buffered.Flush())
		})
	}
	for line, err := range pages {
		var p listedPage
		if err == nil {
			err = json.Unmarshal(line, &p)
		}
		if err == nil && len(index.Pages) == pagesPerIndex {
			index.Next = indexName(number + 1)
			err = flush()
			index, number = indexPage{Previous: indexName(number)}, number+1
		}
		if err != nil {
			return err
		}
		index.Pages = append(index.Pages, p)
	}
	return flush()
}
