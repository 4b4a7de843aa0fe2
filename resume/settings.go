package resume

// Setting names a number that the state remembers. One never set is 0.
type Setting string

// The settings.
const (
	// Runs counts the runs that have started.
	Runs Setting = "runs"
	// Tree is [TreeOn] or [TreeOff].
	Tree Setting = "tree"
	// TreeWritten is the id of the record up to which the capture tree is durable.
	TreeWritten Setting = "tree written"
	// Repairing is 1 from the first change that a repair makes until its end.
	Repairing Setting = "repairing"
	// RemovedSum is a hash of the list of takedowns that the queue was last cleared by.
	RemovedSum Setting = "removed sum"
)

// Values of the Tree setting.
const (
	TreeOn  = 1
	TreeOff = -1
)

// Get returns a setting.
func (q Queries) Get(name Setting) (int64, error) {
	return scalar[int64](q, `SELECT value FROM settings WHERE name = ?`, string(name))
}

// Set changes a setting.
func (tx *Tx) Set(name Setting, value int64) error {
	return tx.exec(`INSERT OR REPLACE INTO settings VALUES (?, ?)`, string(name), value)
}
