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

// report passes on a finding, with the cure that suits it.
func (g *group) report(f Finding) {
	switch f.Severity {
	case Lost:
		g.summary.Lost++
	case Mismatch:
		g.summary.Mismatches++
	case TakenDown:
		g.summary.TakenDown++
	case Note:
		g.summary.Notes++
	}
	if f.Site = g.dir; f.Remedy == "" {
		f.Remedy = g.remedy(f.Severity)
	}
	g.observer.Found(f)
}

// unfinished reports something that a stopped run left for the next.
func (g *group) unfinished(f Finding) {
	if g.repairable {
		f.Remedy = Finish
	}
	g.report(f)
}

func (g *group) remedy(severity Severity) Remedy {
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

// A series reports findings of one kind, of which a large site can have a million.
type series struct {
	group *group
	first Finding
	count int
}

func (s *series) report(f Finding) {
	if s.count++; s.count == 1 {
		s.first = f
	}
	if s.count <= maxAlike {
		s.group.report(f)
	}
}

// finish sums up those that were left out.
func (s *series) finish(path, what string) {
	if s.count > maxAlike {
		rest := finding(s.first.Severity, path, "%d more %s", s.count-maxAlike, what)
		rest.Remedy = s.first.Remedy
		s.group.report(rest)
	}
}

// A verdict is what one of many checks has come to.
type verdict struct {
	found *Finding // nil if nothing is amiss
	err   error
}

func verdictOf(found *Finding, err error) verdict { return verdict{found, err} }

func (v verdict) reportTo(s *series) error {
	if v.found != nil {
		s.report(*v.found)
	}
	return v.err
}
