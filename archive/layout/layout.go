package layout

import (
	"path/filepath"

	"sitewarc/archive/disk"
	"sitewarc/archive/tree"
	"sitewarc/resume"
)

// OpenSuffix ends the name of a WARC that is being written.
const OpenSuffix = ".open"

// Dir is a site directory's path. Its methods say where things are in it.
type Dir string

// Archive returns the folder of a collection's WARCs.
func (l Dir) Archive(c Collection) string { return l.join("collections", string(c), "archive") }

// Indexes returns the folder of a collection's sidecars.
func (l Dir) Indexes(c Collection) string { return l.join("collections", string(c), "indexes") }

// WARCOf returns the path of the WARC that a line of a collection's sidecar names.
func WARCOf(sidecar, filename string) string {
	return filepath.Join(sidecar, "..", "..", "archive", filepath.Base(filename))
}

// SidecarOf returns the path that the own sidecar of a collection's WARC has.
func SidecarOf(warc string) string {
	return filepath.Join(warc, "..", "..", "indexes", FileStem(warc)+".cdxj")
}

// Tree returns the capture tree.
func (l Dir) Tree(fs disk.FS) tree.Tree { return tree.Tree{Dir: l.join("captures"), FS: fs} }

// State returns the path of the state database.
func (l Dir) State() string { return l.join("state", "state.sqlite") }

// Temp returns the folder for a writer's temporary files, which each start empties.
func (l Dir) Temp() string { return l.join("state", "tmp") }

// Report returns the path of the last run's report.
func (l Dir) Report() string { return l.manifest("run_report.json") }

// URLIndex returns the path of the list of URLs and their dates.
func (l Dir) URLIndex() string { return l.join("manifests", "url_index.jsonl") }

// Failures returns the path of the log of unresolved failures.
func (l Dir) Failures() string { return l.join("logs", "failures.jsonl") }

// Missing returns the path of the log of requisites that were not to be had.
func (l Dir) Missing() string { return l.join("logs", "missing.jsonl") }

// Ignored returns the path of the log of listed rows that made no sense.
func (l Dir) Ignored() string { return l.join("logs", "ignored.jsonl") }

// Shadowed returns the path of the log of captures whose twin the archive serves in their place.
func (l Dir) Shadowed() string { return l.join("logs", "shadowed.jsonl") }

// Damage returns the path of the log of what imports could not take from their sources.
func (l Dir) Damage() string { return l.join("logs", "import_damage.jsonl") }

// LostAndFound returns the folder for damaged files that may be a last copy.
func (l Dir) LostAndFound() string { return l.join("lost+found") }

func (l Dir) lock() string { return l.join("state", "sitewarc.lock") }

func (l Dir) join(names ...string) string {
	return filepath.Join(append([]string{string(l)}, names...)...)
}

// RepairError tells of damage that a repair of the site would mend.
type RepairError struct {
	Site string
	Err  error
}

func (e *RepairError) Error() string { return e.Err.Error() }
func (e *RepairError) Unwrap() error { return e.Err }

// NeedsRepair returns err as a [RepairError].
func (l Dir) NeedsRepair(err error) error { return &RepairError{string(l), err} }

// PathOf returns where a WARC is, if the state is up to date.
func (l Dir) PathOf(w resume.WARC) string {
	path := filepath.Join(l.Archive(Collection(w.Collection)), w.Name)
	if !w.Sealed {
		return path + OpenSuffix
	}
	return path
}
