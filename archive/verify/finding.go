package verify

import "fmt"

// Severity says how bad a finding is.
type Severity string

// The severities, worst first.
const (
	// Lost means that records are damaged or gone.
	Lost Severity = "lost"
	// Mismatch means that something which can be rebuilt disagrees with the records.
	Mismatch Severity = "mismatch"
	// TakenDown means that a file holds captures which the takedown list has removed.
	TakenDown Severity = "taken_down"
	// Untrusted means that a release has no good signature by an allowed signer.
	Untrusted Severity = "untrusted"
	// Note is harmless, such as what an interrupted run leaves for the next.
	Note Severity = "note"
)

// Remedy says what can be done about a finding.
type Remedy string

// The remedies.
const (
	Salvage     Remedy = "salvage"      // repair the site, and fetch again what was lost
	Rebuild     Remedy = "rebuild"      // repair the site
	Finish      Remedy = "finish"       // leave it to the next run
	Wait        Remedy = "wait"         // verify again when the run has ended
	Restore     Remedy = "restore"      // from another copy, or import what is sound
	Repack      Remedy = "repack"       // make the packed copy again
	Purge       Remedy = "purge"        // repair the site, or repeat the takedown
	Delete      Remedy = "delete"       // the file, which a later release has replaced
	Download    Remedy = "download"     // get the release again from its publisher
	AddOriginal Remedy = "add_original" // bring the file that a revisit refers to
)

// Finding is one thing that is amiss.
type Finding struct {
	Severity Severity `json:"severity"`
	Path     string   `json:"path"`
	Offset   *int64   `json:"offset,omitempty"` // in the file at Path, if it concerns a part
	Length   int64    `json:"length,omitempty"` // of that part, if known
	Problem  string   `json:"problem"`
	Remedy   Remedy   `json:"remedy,omitempty"`
	Site     string   `json:"site,omitempty"` // the directory that Path belongs to, if any
}

// report counts a finding and gives it to the observer, with the usual remedy if it names none.
func (g *group) report(f Finding) {
	switch f.Severity {
	case Lost:
		g.summary.Lost++
	case Mismatch:
		g.summary.Mismatches++
	case TakenDown:
		g.summary.TakenDown++
	case Untrusted:
		g.summary.Untrusted++
	case Note:
		g.summary.Notes++
	}
	f.Site = g.dir
	if f.Remedy == "" {
		f.Remedy = g.remedy(f.Severity)
	}
	g.observer.Found(f)
}

// reportUnfinished reports work that a stopped run left for the next one to finish.
func (g *group) reportUnfinished(f Finding) {
	if g.repairable {
		f.Remedy = Finish
	}
	g.report(f)
}

func (g *group) remedy(severity Severity) Remedy {
	if len(g.series.Releases) > 0 && severity != Note {
		return Download
	}
	if g.repairable {
		return map[Severity]Remedy{Lost: Salvage, Mismatch: Rebuild, TakenDown: Purge}[severity]
	}
	return map[Severity]Remedy{Lost: Restore, Mismatch: Repack, TakenDown: Repack}[severity]
}

func finding(severity Severity, path, format string, args ...any) Finding {
	return Finding{Severity: severity, Path: path, Problem: fmt.Sprintf(format, args...)}
}

func (f Finding) at(offset, length int64) Finding {
	f.Offset, f.Length = &offset, length
	return f
}

// maxAlike is how many findings of one kind are reported one by one.
const maxAlike = 20

// A cappedReporter reports the first few findings of one kind, and counts the rest. A
// large site can have a million.
type cappedReporter struct {
	group *group
	first Finding
	count int
}

func (s *cappedReporter) report(f Finding) {
	s.count++
	if s.count == 1 {
		s.first = f
	}
	if s.count <= maxAlike {
		s.group.report(f)
	}
}

// finish reports how many findings were left out, as "N more " followed by what.
func (s *cappedReporter) finish(path, what string) {
	if s.count > maxAlike {
		rest := finding(s.first.Severity, path, "%d more %s", s.count-maxAlike, what)
		rest.Remedy = s.first.Remedy
		s.group.report(rest)
	}
}

// A checkResult is the result of checking one revisit or capture, on any goroutine.
type checkResult struct {
	found *Finding // nil if nothing is amiss
	err   error
}

func resultOf(found *Finding, err error) checkResult { return checkResult{found, err} }

func (v checkResult) reportTo(s *cappedReporter) error {
	if v.found != nil {
		s.report(*v.found)
	}
	return v.err
}
