package fetch

import (
	"context"
	"strconv"

	"sitewarc/resume"
)

const capturesAtOnce = 500

// ListStored is the List method of a source whose items come from the captures that
// are stored, such as their requisites. It passes those to itemsOf in batches, in the
// order of storing. The cursor is the ID of the last one read.
func ListStored(
	ctx context.Context, state *resume.DB, cursor string, emit func(Page) error,
	itemsOf func([]resume.Record) ([]resume.Item, error),
) error {
	after, _ := strconv.ParseInt(cursor, 10, 64) // "" is the start
	for ctx.Err() == nil {
		records, err := state.CapturesAfter(after, capturesAtOnce)
		if len(records) == 0 {
			return err
		}
		items, err := itemsOf(records)
		if err != nil {
			return err
		}
		after = records[len(records)-1].ID
		if err := emit(Page{Items: items, Cursor: strconv.FormatInt(after, 10)}); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
