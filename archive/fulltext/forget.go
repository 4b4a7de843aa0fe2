package fulltext

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// Forget deletes every index that may hold words that were taken down from the sites, copies
// or files in dir. Call it after any command that may have carried out a takedown there, even
// one that failed. It does nothing if dir has never had one.
//
// It looks at each site's own index and at all those in the user's cache folder, since any
// of them may be of the site under another name, or of some of its files. It keeps those that
// are known to have followed the same takedowns. It waits, with a notice, for running searches.
func Forget(ctx context.Context, dir string, notice func(string)) error {
	inputs, err := layout.FindInputs(dir)
	if errors.Is(err, layout.ErrNoInputs) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var indexes, digests []string
	for _, site := range inputs.Sites {
		digest, err := takedownDigest(layout.Inputs{Sites: []string{site}})
		if err != nil {
			return err
		}
		if digest != "" {
			indexes, digests = append(indexes, siteIndex(site)), append(digests, digest)
		}
	}
	if digest := cutFilesDigest(inputs.Files); digest != "" {
		digests = append(digests, digest)
	}
	if len(digests) == 0 {
		return nil
	}
	cached, err := cachedIndexes()
	for _, path := range append(indexes, cached...) {
		if disk.Exists(path) {
			err = errors.Join(err, deleteUnlessFollows(ctx, path, digests, notice))
		}
	}
	return err
}

func cachedIndexes() ([]string, error) {
	if cache, err := cacheFolder(); err == nil && disk.Exists(cache) {
		return layout.FilesIn(cache, func(name string) bool { return strings.HasSuffix(name, indexSuffix) })
	}
	return nil, nil
}

// deleteUnlessFollows deletes an index, unless it has followed the takedowns with one of these digests.
func deleteUnlessFollows(ctx context.Context, path string, digests []string, notice func(string)) error {
	l, err := lock(ctx, path, notice)
	if err != nil {
		return err
	}
	ix := &index{source: source{index: path}, lock: l}
	var followed string
	if err = ix.openDatabase(ctx); err == nil {
		err = ix.db.QueryRowContext(ctx, "SELECT takedowns FROM about").Scan(&followed)
	}
	if err != nil || !slices.Contains(digests, followed) { // one that cannot be read goes too
		err = errors.Join(ix.disconnect(), deleteIndex(path))
	}
	return errors.Join(err, ix.close())
}

// takedownDigest returns a digest of the takedowns of one site or of loose files, or "" if they have had none.
func takedownDigest(source layout.Inputs) (string, error) {
	if len(source.Sites) == 0 {
		return cutFilesDigest(source.Files), nil
	}
	list, err := os.Open(layout.Dir(source.Sites[0]).Removed())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer list.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, list); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

// cutFilesDigest goes by names, which are all that tells of a takedown in files that have no list.
func cutFilesDigest(paths []string) string {
	var names []string
	for _, path := range paths {
		if edition, _ := layout.EditionOf(path); edition.Cuts > 0 {
			names = append(names, filepath.Base(path))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(names, "/"))))
}
