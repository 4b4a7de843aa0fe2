package cmd

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	redrawEvery = 200 * time.Millisecond
	barWidth    = 20
	// rateWindow is how far back the rate, and so the time left, looks.
	rateWindow = 30 * time.Second
)

// gauge is one reading of a command's progress.
type gauge struct {
	Done, Total int64
	Bytes       bool   // Done and Total count bytes, not items
	Growing     bool   // Total is not final, so there is no time left to give
	Text        string // follows the numbers
	Value       any    // for --json
}

// meter turns readings into progress lines.
type meter struct {
	mu      sync.Mutex
	samples []sample
}

type sample struct {
	at   time.Time
	done int64
}

// watch shows progress until stop is called: as a bar on a terminal, and elsewhere
// as a line at each interval. It calls read from another goroutine.
func (c *console) watch(interval time.Duration, read func() gauge) (m *meter, stop func()) {
	m = &meter{samples: []sample{{time.Now(), read().Done}}}
	onTerminal := !c.json && !c.quiet && terminalWidth(c.stderr) > 0
	if onTerminal {
		interval = redrawEvery
	}
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			if g := read(); onTerminal {
				c.drawBar(g, m.line(g))
			} else {
				c.progress("progress", g.Value, m.line(g))
			}
		}
	})
	return m, func() {
		ticker.Stop()
		close(stopped)
		running.Wait()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.eraseBar()
	}
}

// line spells a reading with its rate and the time left.
func (m *meter) line(g gauge) string {
	rate := m.rate(g.Done)
	line := fmt.Sprintf("%s/%s, %.1f/s", humanize.Comma(g.Done), humanize.Comma(g.Total), rate)
	if g.Bytes {
		line = fmt.Sprintf("%s/%s, %s/s", size(g.Done), size(g.Total), size(int64(rate)))
	}
	if rate > 0 && !g.Growing && g.Total > g.Done {
		line += ", " + roughly(float64(g.Total-g.Done)/rate) + " left"
	}
	if g.Text != "" {
		line += "; " + g.Text
	}
	return line
}

func (m *meter) rate(done int64) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for len(m.samples) > 1 && now.Sub(m.samples[1].at) > rateWindow {
		m.samples = m.samples[1:]
	}
	m.samples = append(m.samples, sample{now, done})
	return float64(done-m.samples[0].done) / max(now.Sub(m.samples[0].at).Seconds(), 0.001)
}

// roughly spells a duration to the precision that an estimate deserves.
func roughly(seconds float64) string {
	switch minutes := int64(seconds/60 + 0.5); {
	case seconds < 90:
		return fmt.Sprintf("%.0f s", max(seconds, 1))
	case minutes < 90:
		return fmt.Sprintf("%d min", minutes)
	case minutes < 48*60:
		return fmt.Sprintf("%d h %02d min", minutes/60, minutes%60)
	}
	return fmt.Sprintf("%.1f days", seconds/(24*60*60))
}

func (c *console) drawBar(g gauge, text string) {
	filled := int(min(g.Done, g.Total) * barWidth / max(g.Total, 1))
	line := []rune("[" + strings.Repeat("=", filled) + strings.Repeat(" ", barWidth-filled) + "] " + printable(text))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseBar()
	fmt.Fprint(c.stderr, string(line[:min(len(line), max(terminalWidth(c.stderr)-1, 0))]))
	c.barShown = true
}

// eraseBar uses no escape codes, which older Windows consoles would print.
func (c *console) eraseBar() {
	if c.barShown {
		fmt.Fprint(c.stderr, "\r"+strings.Repeat(" ", max(terminalWidth(c.stderr)-1, 0))+"\r")
		c.barShown = false
	}
}
