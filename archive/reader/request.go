package reader

import (
	"context"
	"sync"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// requestOffsets gives, by the offset of each reply in one file to a method other
// than GET, that of its request. No index lists requests.
type requestOffsets = func() (map[int64]int64, error)

// Request opens the request record of a reply to a method other than GET, and returns
// nil for any other capture. The first call for a file reads all of it. The caller
// must close the record.
func (r *Reader) Request(ctx context.Context, c Capture) (*StoredRecord, error) {
	if !cdxj.HasMethod(c.Key) {
		return nil, nil
	}
	f, release, err := r.files.open(c.Path)
	if err != nil {
		return nil, err
	}
	find, _ := r.requests.LoadOrStore(c.Path, sync.OnceValues(func() (map[int64]int64, error) { return findRequests(ctx, f) }))
	offsets, err := find.(requestOffsets)()
	offset, found := offsets[c.Offset]
	var rec *record.Record
	if found && err == nil {
		rec, err = f.At(offset)
	}
	if rec == nil {
		release()
		return nil, err
	}
	return &StoredRecord{rec, sync.OnceFunc(release)}, nil
}

func findRequests(ctx context.Context, f *container.File) (map[int64]int64, error) {
	offsets := map[int64]int64{}
	var previous capture.Side
	var previousOffset int64
	err := container.Scanner[capture.Side]{
		Shared:  true,
		Visit:   func(rec *record.Record) (capture.Side, error) { return capture.SideOf(rec), nil },
		Damaged: func(container.Span, error) error { return nil }, // opening a capture reports it
		Emit: func(side capture.Side, span container.Span) error {
			if previous.Pairs(side) {
				if previous.HasMethod {
					offsets[span.Offset] = previousOffset
				} else if side.HasMethod {
					offsets[previousOffset] = span.Offset
				}
				side = capture.Side{}
			}
			previous, previousOffset = side, span.Offset
			return nil
		},
	}.Scan(ctx, f, 0)
	return offsets, err
}
