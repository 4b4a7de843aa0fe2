package cmd

import (
	"os"
	"sync/atomic"
	"time"

	"sitewarc/archive/export"
	"sitewarc/archive/layout"
)

// The types here show the progress of the commands that work on files.

// readProgress is how many of its input's bytes a command has read.
type readProgress struct{ done, total atomic.Int64 }

func (p *readProgress) Progress(done, total int64) {
	p.done.Store(done)
	p.total.Store(total)
}

func (p *readProgress) show(c *console) (stop func()) {
	_, stop = c.watch(10*time.Second, func() gauge {
		done, total := p.done.Load(), p.total.Load()
		text := ""
		if done > 0 && done == total {
			text = "all read, now sorting and comparing"
		}
		return gauge{Done: done, Total: total, Bytes: true, Text: text, Value: struct {
			Done  int64 `json:"bytes_read"`
			Total int64 `json:"bytes_total"`
		}{done, total}}
	})
	return stop
}

// fileObserver shows work that goes file by file.
type fileObserver struct {
	*console
	readProgress
}

func (o *fileObserver) Failed(path string, err error) {
	o.problem("failure", struct {
		Path  string `json:"path"`
		Error string `json:"error"`
	}{path, err.Error()}, "failed: "+withAdvice(err).Error())
}

func (o *fileObserver) Notice(text string) { o.notice(text) }

func (c *console) watchExport(p *export.Progress) (stop func()) {
	_, stop = c.watch(10*time.Second, func() gauge {
		done, total, final := p.Read()
		return gauge{Done: done, Total: total, Growing: !final, Value: struct {
			Done  int64 `json:"done"`
			Total int64 `json:"total"`
		}{done, total}}
	})
	return stop
}

// warcBytes is only for a progress bar, so it passes over what it cannot read.
func warcBytes(site string) (total int64) {
	for _, c := range layout.Collections() {
		paths, _, _ := layout.CollectionFiles(site, c)
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				total += info.Size()
			}
		}
	}
	return total
}
