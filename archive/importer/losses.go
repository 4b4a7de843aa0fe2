package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
)

// loss is a line of the log of what could not be imported.
type loss struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
	Reason string `json:"reason"`
}

// lossLog is the site's log, to which each import adds.
type lossLog struct {
	file  *os.File // nil until there is a loss
	known map[string]bool
}

// lose reports a range of a source that holds no sound record.
func (im *importer) lose(path string, span container.Span, damage error) error {
	im.summary.Damaged++
	im.summary.BytesLost += span.Length
	im.observer.Failed(path, fmt.Errorf("%w; bytes %d to %d were left out", damage, span.Offset, span.End()))
	return im.losses.add(im.site.Dir, loss{path, span.Offset, span.Length, errors.Unwrap(damage).Error()})
}

// loseFile reports a source that is missing or cannot be read, from an offset on.
func (im *importer) loseFile(path string, offset int64, cause error) error {
	im.summary.Damaged++
	im.observer.Failed(path, cause)
	return im.losses.add(im.site.Dir, loss{path, offset, 0, cmp.Or(errors.Unwrap(cause), cause).Error()})
}

// add leaves out a line that an earlier import wrote.
func (l *lossLog) add(site layout.Dir, lost loss) error {
	if l.file == nil {
		if err := l.open(site.Damage()); err != nil {
			return err
		}
	}
	line, err := json.Marshal(lost)
	line = append(line, '\n')
	if err == nil && !l.known[string(line)] {
		_, err = l.file.Write(line)
	}
	return err
}

func (l *lossLog) open(path string) (err error) {
	if l.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	l.known = map[string]bool{}
	for line := range bytes.Lines(text) {
		l.known[string(line)] = true
	}
	return err
}

func (l *lossLog) close() error {
	if l.file == nil {
		return nil
	}
	return errors.Join(l.file.Sync(), l.file.Close())
}
