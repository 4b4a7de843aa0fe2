package export

import "sync/atomic"

// Progress counts the captures or files of an export or a conversion. Another
// goroutine may read it meanwhile.
type Progress struct {
	done, total atomic.Int64
	final       atomic.Bool
}

// Read returns how many are done, of how many, and whether that total is final.
func (p *Progress) Read() (done, total int64, final bool) {
	return p.done.Load(), p.total.Load(), p.final.Load()
}
