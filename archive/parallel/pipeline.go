package parallel

import (
	"cmp"
	"context"
	"io"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// A Pipeline works through a stream, such as [reader.Captures], on all cores. It hands
// on the results in the stream's order, and holds only a few at a time.
type Pipeline[T, R any] struct {
	// Work is called from several goroutines.
	Work func(T) R
	// Emit is called on the goroutine that called Run.
	Emit func(T, R) error
	// Discard, unless nil, gets each result that Emit will not, to free it.
	Discard func(R)
	// Seeks says that Work reads small files, which a disk serves best many at a time.
	Seeks bool
	// Small says that results take little memory. More are then held, so that one slow
	// item does not leave the other workers idle.
	Small bool
}

// Run stops at the first error from items, Emit or ctx. No callback is running
// when it returns.
func (p Pipeline[T, R]) Run(ctx context.Context, items iter.Seq2[T, error]) error {
	type job struct {
		item   T
		result chan R
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workers := runtime.GOMAXPROCS(0)
	if p.Seeks {
		workers = max(workers, 16)
	}
	held := 8 * workers
	if p.Small {
		held *= 8
	}
	todo, inOrder := make(chan job, held), make(chan job, held)
	var group errgroup.Group
	group.Go(func() error {
		defer close(todo)
		defer close(inOrder)
		for item, err := range items {
			if err != nil || ctx.Err() != nil {
				return err
			}
			j := job{item, make(chan R, 1)}
			inOrder <- j
			todo <- j
		}
		return nil
	})
	for range workers {
		group.Go(func() error {
			for j := range todo {
				if ctx.Err() == nil {
					j.result <- p.Work(j.item)
				}
				close(j.result)
			}
			return nil
		})
	}
	var err error
	for j := range inOrder {
		result, worked := <-j.result
		if worked && ctx.Err() == nil {
			if err = p.Emit(j.item, result); err != nil {
				cancel()
			}
		} else if worked && p.Discard != nil {
			p.Discard(result)
		}
	}
	return cmp.Or(err, group.Wait(), ctx.Err())
}

// Interruptible returns a reader that fails once ctx is done, for copying a
// payload of any size.
func Interruptible(ctx context.Context, r io.Reader) io.Reader { return interruptible{ctx, r} }

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
