package parallel_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"sitewarc/archive/parallel"
)

func TestPipelineKeepsOrderAndFreesTheRest(t *testing.T) {
	naturals := func(yield func(int, error) bool) {
		for i := 0; yield(i, nil); {
			i++
		}
	}
	errEnough := errors.New("enough")
	for _, want := range []error{errEnough, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		var held atomic.Int64
		next := 0
		err := parallel.Pipeline[int, int]{
			Work: func(i int) int { held.Add(1); return -i },
			Emit: func(i, result int) error {
				if held.Add(-1); i != next || result != -i {
					t.Errorf("got item %d with result %d, want item %d", i, result, next)
				}
				if next++; next == 1000 && errors.Is(want, errEnough) {
					return errEnough
				} else if next == 1000 {
					cancel()
				}
				return nil
			},
			Discard: func(int) { held.Add(-1) },
		}.Run(ctx, naturals)
		cancel()
		if !errors.Is(err, want) || next != 1000 || held.Load() != 0 {
			t.Errorf("got %v after %d items with %d results not freed; want %v", err, next, held.Load(), want)
		}
	}
}
