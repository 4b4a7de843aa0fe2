package reader

import (
	"errors"
	"os"
	"strconv"

	"sitewarc/cdxj"
)

// Catalog collects the index lines of files as they are scanned, to give a
// [Reader] that owes nothing to sidecars.
type Catalog struct {
	sorter *cdxj.Sorter
	places []Place // a line names its file by its number here
	text   []byte
}

// NewCatalog returns an empty Catalog, which the caller must close.
func NewCatalog() *Catalog { return &Catalog{sorter: cdxj.NewSorter("")} }

// Add adds the line of a record in place. The lines of one place should come together.
func (c *Catalog) Add(place Place, line cdxj.Line) error {
	if n := len(c.places); n == 0 || c.places[n-1] != place {
		c.places = append(c.places, place)
	}
	line.Filename = strconv.Itoa(len(c.places) - 1)
	c.text = line.Append(c.text[:0])
	return c.sorter.Add(c.text)
}

// Reader returns a Reader of the lines added so far. The caller must close it.
func (c *Catalog) Reader() (*Reader, error) {
	r := &Reader{}
	return r, c.addTo(r)
}

func (c *Catalog) addTo(r *Reader) error {
	temp, err := newTempIndex(c.sorter)
	if err != nil {
		return err
	}
	places := c.places
	r.indexes = append(r.indexes, index{temp.File, temp.close, func(number string) Place {
		i, _ := strconv.Atoi(number) // Add wrote it
		return places[i]
	}, false})
	return nil
}

// Close discards the lines, but leaves a Reader made from them usable.
func (c *Catalog) Close() error { return c.sorter.Close() }

// A tempIndex is sorted lines in a temporary file.
type tempIndex struct{ *cdxj.File }

func newTempIndex(sorter *cdxj.Sorter) (*tempIndex, error) {
	out, err := os.CreateTemp("", "sitewarc-index-*.tmp")
	if err != nil {
		return nil, err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	defer func() { _ = os.Remove(out.Name()) }()
	_, err = sorter.WriteTo(out)
	if err = errors.Join(err, out.Close()); err != nil {
		return nil, err
	}
	f, err := cdxj.Open(out.Name())
	if err != nil {
		return nil, err
	}
	return &tempIndex{f}, nil
}

func (t *tempIndex) close() error {
	if t == nil {
		return nil
	}
	err := t.Close()
	_ = os.Remove(t.Path()) // it is gone already, except on Windows
	return err
}
