package viewer

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
)

type problemsPage struct {
	Name, Dir string
	Missing   bool // the page lists missing requisites, not failures
	NoLog     bool
	Rows      []problem
	Pager     pager
}

// A problem is an [site.FailureLine] or an [site.MissingLine].
type problem struct {
	site.FailureLine
	Referrer string `json:"referrer"`
}

// problems pages through one of a site's logs. Its cursor is a byte offset.
func problems(r request) (any, error) {
	dir := r.Get("site")
	if !slices.Contains(r.reader.Sites, dir) {
		return nil, notFound("No such site is being served.")
	}
	p := problemsPage{Name: siteName(dir), Dir: dir, Missing: r.Get("kind") == "missing"}
	path := layout.Dir(dir).Failures()
	if p.Missing {
		path = layout.Dir(dir).Missing()
	}
	log, err := os.Open(path)
	if p.NoLog = errors.Is(err, fs.ErrNotExist); p.NoLog {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	defer log.Close()

	offset, _ := strconv.ParseInt(r.cursor(), 10, 64) // nonsense gives the first page
	rows, next, err := readProblems(log, max(offset, 0))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.Rows, p.Pager = rows, r.pager("/problems", next)
	return p, nil
}

func readProblems(log io.ReaderAt, offset int64) (rows []problem, next string, err error) {
	lines := bufio.NewScanner(io.NewSectionReader(log, offset, math.MaxInt64-offset))
	lines.Buffer(nil, 16*weburl.MaxSize)
	for lines.Scan() {
		if len(rows) == rowsPerPage {
			return rows, strconv.FormatInt(offset, 10), nil
		}
		offset += int64(len(lines.Bytes()) + len("\n"))
		var row problem
		if json.Unmarshal(lines.Bytes(), &row) == nil { // a run may have moved the line that the cursor was at
			rows = append(rows, row)
		}
	}
	return rows, "", lines.Err()
}
