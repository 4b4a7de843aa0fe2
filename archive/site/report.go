package site

import (
	"encoding/json"
	"io"
	"iter"
	"os"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// Run is the counts of one run.
type Run struct {
	Discovered   int   `json:"discovered"` // distinct captures in scope that it listed
	Downloaded   int   `json:"downloaded"` // captures stored whole
	Revisits     int   `json:"revisits"`
	Failed       int   `json:"failed"` // unresolved in its listings, whichever run tried them
	Missing      int   `json:"missing"`
	Shadowed     int   `json:"shadowed"`
	Skipped      int   `json:"skipped"`
	Queued       int   `json:"queued"`        // left to do
	Ignored      int   `json:"ignored"`       // rows of a listing that made no sense
	BytesWritten int64 `json:"bytes_written"` // to WARCs
	// FailedElsewhere counts the site's unresolved failures that are outside its listings.
	FailedElsewhere int `json:"failed_elsewhere"`
	// Mismatched counts the captures that it stored with a digest other than the listed one.
	Mismatched int `json:"mismatched"`
	// Sources says what each added, if there were several.
	Sources []SourceCounts `json:"sources,omitempty"`
	CrawlSummary

	// Complete says that everything was listed, and nothing is queued, parked or failed.
	Complete   bool      `json:"complete"`
	Capped     bool      `json:"capped"` // a cap ended the listing
	Error      string    `json:"error,omitempty"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

// SourceCounts is what one of a run's sources added.
type SourceCounts struct {
	Source     string `json:"source"`
	Downloaded int    `json:"downloaded"`
	Revisits   int    `json:"revisits"`
	Error      string `json:"error,omitempty"` // why it did not get to its end
}

// Count adds what a commit wrote.
func (r *Run) Count(receipt capture.Receipt) {
	r.BytesWritten += receipt.Bytes
	switch {
	case receipt.Duplicate:
	case receipt.Revisit:
		r.Revisits++
	default:
		r.Downloaded++
	}
}

// Report is the content of run_report.json.
type Report struct {
	Run
	Totals      resume.Totals                       `json:"totals"`
	Collections map[layout.Collection]resume.Totals `json:"collections"`
}

// ReadReport returns a site's report.
func ReadReport(l layout.Dir) (Report, error) {
	var report Report
	text, err := os.ReadFile(l.Report())
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	return report, err
}

// Sum fills in the totals from a state.
func (r *Report) Sum(state *resume.DB) error {
	totals, err := state.Totals()
	r.Totals, r.Collections = resume.Totals{}, map[layout.Collection]resume.Totals{}
	for _, c := range layout.Collections() {
		r.Collections[c] = totals[string(c)]
		r.Totals.Add(totals[string(c)])
	}
	return err
}

// BeginRun replaces the last run's report with an incomplete one, so that a run
// that is killed does not pass for a finished one.
func (s *Site) BeginRun() error {
	s.fetching = true
	s.report.Run = Run{StartedAt: time.Now().UTC().Truncate(time.Second)}
	return s.writeReport()
}

// EndRun sets the counts that Close reports.
func (s *Site) EndRun(run Run) { s.report.Run = run }

// LastReport returns the report, whose totals are current after Close.
func (s *Site) LastReport() Report { return s.report }

func (s *Site) writeReport() error {
	return s.opts.FS.Replace(s.Report(), func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(s.report)
	})
}

// writeManifests writes the report last: it vouches for all the rest.
func (s *Site) writeManifests() error {
	if err := s.writeCrawlLogs(); err != nil {
		return err
	}
	if s.fetching && s.manifestsAreCurrent() {
		return s.writeReport()
	}
	if err := writeLines(s, s.URLIndex(), s.urlIndex(), func(line urlLine) any { return line }); err != nil {
		return err
	}
	if err := s.report.Sum(s.state); err != nil {
		return err
	}
	return s.writeReport()
}

// manifestsAreCurrent reports whether the WARCs are as they were when the URL index and
// the totals were last made. A run that found nothing new then need not read every record.
func (s *Site) manifestsAreCurrent() bool {
	warcs, err := s.state.WARCs()
	var size int64
	for _, w := range warcs {
		size += w.Size
	}
	totals := s.report.Totals
	return err == nil && size > 0 && totals.Bytes == size && totals.WARCs == int64(len(warcs)) && disk.Exists(s.URLIndex())
}

type urlLine struct {
	URL        string   `json:"url"`
	URLKey     string   `json:"url_key"`
	Timestamps []string `json:"timestamps"`
}

func (s *Site) urlIndex() iter.Seq2[urlLine, error] {
	return func(yield func(urlLine, error) bool) {
		var line urlLine
		for date, err := range s.state.Dates() {
			if line.URLKey != "" && date.URLKey != line.URLKey || err != nil {
				if !yield(line, err) {
					return
				}
				line = urlLine{}
			}
			line.URL, line.URLKey = weburl.Normal(date.URL), date.URLKey
			if n := len(line.Timestamps); n == 0 || line.Timestamps[n-1] != date.Timestamp {
				line.Timestamps = append(line.Timestamps, date.Timestamp)
			}
		}
		if line.URLKey != "" {
			yield(line, nil)
		}
	}
}

// FailureLine is a line of failures.jsonl.
type FailureLine struct {
	URL       string `json:"url"`
	Timestamp string `json:"timestamp"`
	Reason    string `json:"reason"`
	Attempts  int    `json:"attempts"`
}

// FailureOf returns a failed item's line.
func FailureOf(e resume.Ended) FailureLine {
	return FailureLine{e.URL, e.Timestamp, e.Reason, e.Attempts}
}

// MissingLine is a line of missing.jsonl.
type MissingLine struct {
	URL      string `json:"url"`
	Referrer string `json:"referrer"`
	Reason   string `json:"reason"`
}

func (s *Site) writeLogs() error {
	failure := func(e resume.Ended) any { return FailureOf(e) }
	if err := writeLines(s, s.Failures(), s.state.Failures(), failure); err != nil {
		return err
	}
	if err := writeLines(s, s.Ignored(), s.state.IgnoredRows(), failure); err != nil {
		return err
	}
	if err := writeLines(s, s.Shadowed(), s.state.ShadowedRows(), failure); err != nil {
		return err
	}
	return writeLines(s, s.Missing(), s.state.MissingRequisites(), func(e resume.Ended) any { return MissingLine{e.URL, e.Referrer, e.Reason} })
}

// writeLines replaces a file with a line of JSON for each value.
func writeLines[T any](s *Site, path string, values iter.Seq2[T, error], line func(T) any) error {
	return s.opts.FS.Replace(path, func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		for value, err := range values {
			if err == nil {
				err = enc.Encode(line(value))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
