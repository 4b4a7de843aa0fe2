package repair

import (
	"context"
	"errors"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
)

// spareEditions chooses between a WARC and a replacement that a crash left beside
// it, if either is damaged, and returns those to do without. Salvaging one beside
// the other would store their records twice. If both are sound, opening the site
// finishes the replacement.
func spareEditions(ctx context.Context, paths []string) (map[string]bool, error) {
	spare := map[string]bool{}
	for _, older := range paths {
		newer := layout.Successor(older, paths)
		if newer == "" {
			continue
		}
		if strings.HasSuffix(older, layout.OpenSuffix) { // a backup has left it
			spare[older] = true
			continue
		}
		olderDamaged, err := isDamaged(ctx, older)
		if err == nil && !olderDamaged {
			spare[newer], err = isDamaged(ctx, newer)
		}
		if err != nil {
			return nil, err
		}
		spare[older] = spare[older] || olderDamaged
	}
	return spare, nil
}

func isDamaged(ctx context.Context, path string) (bool, error) {
	_, err := site.ReadBack(ctx, path, nil)
	if _, damaged := errors.AsType[*record.DamageError](err); damaged {
		return true, nil
	}
	return false, err
}
