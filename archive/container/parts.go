package container

import "runtime"

const (
	// partSize is about how many stored bytes a worker takes at a time.
	partSize = 256 << 10
	// maxPartBlocks stops a worker whose part decompresses to more than
	// this, since Visit's results may be as large as the records.
	maxPartBlocks = 8 << 20
	maxParts      = 16
)

// A part is a stretch of the file that a worker reads ahead of the scan.
type part[T any] struct {
	start, end int64
	done       chan struct{}
	results    []result[T] // of what looked like records starting in it
}

// nextPart keeps the workers busy, and moves the scan through the first part.
func (run *scan[T]) nextPart() error {
	run.plan()
	if len(run.parts) == 0 {
		return run.readUpTo(run.size)
	}
	p := run.parts[0]
	<-p.done
	for len(p.results) > 0 {
		res := p.results[0]
		if err := run.readUpTo(res.span.Offset); err != nil {
			return err
		}
		p.results = p.results[1:]
		if res.span.Offset != run.position {
			run.discard(res)
		} else if err := run.emit(res); err != nil {
			return err
		}
	}
	run.parts = run.parts[1:]
	return run.readUpTo(p.end)
}

func (run *scan[T]) plan() {
	run.planned = max(run.planned, run.position)
	for len(run.parts) < run.stream.file.partsAtOnce() && run.planned < run.size {
		end := run.stream.candidate(run.planned+partSize, run.size)
		p := &part[T]{start: run.planned, end: end, done: make(chan struct{}), results: make([]result[T], 0, 64)}
		run.parts, run.planned = append(run.parts, p), end
		go run.readAhead(p)
	}
}

func (f *File) partsAtOnce() int {
	if f.format == Max {
		return maxWorkers()
	}
	return min(2*runtime.GOMAXPROCS(0), maxParts)
}

// readAhead visits what it can in p. It leaves all trouble to the scan, which
// reads for itself wherever the results have a gap.
func (run *scan[T]) readAhead(p *part[T]) {
	defer close(p.done)
	s := run.stream.file.stream(run.ctx, run.size)
	defer s.release()
	for offset, blocks := p.start, int64(0); offset < p.end && blocks < maxPartBlocks; {
		res, err := run.visitAt(s, offset)
		switch {
		case err != nil:
			offset = s.candidate(offset+1, p.end)
		case res.span.Shared:
			run.discard(res)
			return
		default:
			p.results = append(p.results, res)
			offset, blocks = res.next, blocks+res.size
		}
	}
}

// abandon waits for the workers and discards what was not emitted.
func (run *scan[T]) abandon() {
	for _, p := range run.parts {
		<-p.done
		for _, res := range p.results {
			run.discard(res)
		}
	}
}
