package layout

import (
	"errors"
	"io/fs"
	"strings"

	"sitewarc/archive/container"
)

// IsUnreadable reports whether err says that the file at path cannot be opened or read,
// or is no WARC at all. That is no reason to stop reading other files.
func IsUnreadable(err error, path string) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && strings.HasPrefix(failed.Path, strings.TrimSuffix(path, OpenSuffix)) || errors.Is(err, container.ErrNotArchive)
}
