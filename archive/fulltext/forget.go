package fulltext

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// Forget deletes every index that may hold words that were taken down from a site or a
// packed copy. Call it after any command that may have added to the takedown list in dir,
// even one that failed. It does nothing if there is no list.
//
// It looks at the site's own index and at all those in the user's cache folder, since any
// of them may be of the site under another name, or of some of its files. It keeps those
// that were brought up to date under this very list, and waits, with a notice, for searches that are running.
func Forget(ctx context.Context, dir string, notice func(string)) error {
	takedowns, err := takedownDigest(dir)
	if takedowns == "" {
		return err
	}
	indexes := []string{siteIndex(dir)}
	if cache, noCache := cacheFolder(); noCache == nil && disk.Exists(cache) {
		var cached []string
		cached, err = layout.FilesIn(cache, func(name string) bool { return strings.HasSuffix(name, indexSuffix) })
		indexes = append(indexes, cached...)
	}
	for _, path := range indexes {
		if disk.Exists(path) {
			err = errors.Join(err, deleteUnlessFollows(ctx, path, takedowns, notice))
		}
	}
	return err
}

// deleteUnlessFollows deletes an index, unless it has followed the takedown list with this digest.
func deleteUnlessFollows(ctx context.Context, path, takedowns string, notice func(string)) error {
	l, err := lock(ctx, path, notice)
	if err != nil {
		return err
	}
	ix := &index{source: source{index: path}, lock: l}
	var followed string
	if err = ix.openDatabase(ctx); err == nil {
		err = ix.db.QueryRowContext(ctx, "SELECT takedowns FROM about").Scan(&followed)
	}
	if err != nil || followed != takedowns { // one that cannot be read goes too
		err = errors.Join(ix.disconnect(), deleteIndex(path))
	}
	return errors.Join(err, ix.close())
}

// takedownDigest returns the digest of the takedown lists of sites, or "" if they have none.
func takedownDigest(sites ...string) (digest string, err error) {
	sum := sha256.New()
	for _, site := range sites {
		list, err := os.Open(layout.Dir(site).Removed())
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = io.Copy(sum, list)
		if err := errors.Join(err, list.Close()); err != nil {
			return "", err
		}
		digest = fmt.Sprintf("%x", sum.Sum(nil))
	}
	return digest, nil
}
