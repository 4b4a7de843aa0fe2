package archive

import (
	"path/filepath"

	"sitewarc/archive/disk"
	"sitewarc/archive/tree"
)

// OpenSuffix ends the name of a WARC that is being written.
const OpenSuffix = ".open"

// Layout is a site directory's path. Its methods say where things are in it.
type Layout string

// Archive returns the folder of a collection's WARCs.
func (l Layout) Archive(c Collection) string { return l.join("collections", string(c), "archive") }

// Indexes returns the folder of a collection's sidecars.
func (l Layout) Indexes(c Collection) string { return l.join("collections", string(c), "indexes") }

// Tree returns the capture tree.
func (l Layout) Tree(fs disk.FS) tree.Tree { return tree.Tree{Dir: l.join("captures"), FS: fs} }

// State returns the path of the state database.
func (l Layout) State() string { return l.join("state", "state.sqlite") }

// Temp returns the folder for a writer's temporary files, which each start empties.
func (l Layout) Temp() string { return l.join("state", "tmp") }

// Report returns the path of the last run's report.
func (l Layout) Report() string { return l.join("manifests", "run_report.json") }

// URLIndex returns the path of the list of URLs and their dates.
func (l Layout) URLIndex() string { return l.join("manifests", "url_index.jsonl") }

// Failures returns the path of the log of unresolved failures.
func (l Layout) Failures() string { return l.join("logs", "failures.jsonl") }

// Missing returns the path of the log of requisites that were not to be had.
func (l Layout) Missing() string { return l.join("logs", "missing.jsonl") }

// Ignored returns the path of the log of listed rows that made no sense.
func (l Layout) Ignored() string { return l.join("logs", "ignored.jsonl") }

// Shadowed returns the path of the log of captures whose twin the archive serves in their place.
func (l Layout) Shadowed() string { return l.join("logs", "shadowed.jsonl") }

// Damage returns the path of the log of what imports could not take from their sources.
func (l Layout) Damage() string { return l.join("logs", "import_damage.jsonl") }

// LostAndFound returns the folder for damaged files that may be a last copy.
func (l Layout) LostAndFound() string { return l.join("lost+found") }

func (l Layout) lock() string { return l.join("state", "sitewarc.lock") }

func (l Layout) join(names ...string) string {
	return filepath.Join(append([]string{string(l)}, names...)...)
}
