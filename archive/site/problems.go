package site

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// A ProblemKind names one of a site's lists of what it lacks or doubts.
type ProblemKind string

// Each kind has a log of its own.
const (
	FailedCaptures    ProblemKind = "failed"
	MissingRequisites ProblemKind = "missing"
	CutURLs           ProblemKind = "cut"
	DoubtfulCaptures  ProblemKind = "doubtful"
	ShadowedCaptures  ProblemKind = "shadowed"
	IgnoredRows       ProblemKind = "ignored"
	ImportLosses      ProblemKind = "import_damage"
)

// A Problem is a line of any of those logs. Each kind fills in some of the fields.
type Problem struct {
	URL       string `json:"url"`
	Timestamp string `json:"timestamp"`
	Referrer  string `json:"referrer"`
	Attempts  int    `json:"attempts"`
	Reason    string `json:"reason"`
	Rule      string `json:"rule"` // a cut has this in place of a reason
	File      string `json:"file"` // an import's loss has this and the next two in place of a URL
	Offset    int64  `json:"offset"`
	Length    int64  `json:"length"`
}

// Problems streams a list in the order of its log. An error ends it.
type Problems = iter.Seq2[Problem, error]

// problemLists gives each kind's log, and the query that the log is written from, if any.
var problemLists = map[ProblemKind]struct {
	log   func(layout.Dir) string
	query func(resume.Queries) Problems
}{
	FailedCaptures:    {layout.Dir.Failures, problemsOf(resume.Queries.Failures, endedProblem)},
	MissingRequisites: {layout.Dir.Missing, problemsOf(resume.Queries.MissingRequisites, missingProblem)},
	CutURLs:           {layout.Dir.Cut, problemsOf(resume.Queries.Cuts, cutProblem)},
	DoubtfulCaptures:  {layout.Dir.Doubtful, doubtfulProblems},
	ShadowedCaptures:  {layout.Dir.Shadowed, problemsOf(resume.Queries.ShadowedRows, endedProblem)},
	IgnoredRows:       {layout.Dir.Ignored, problemsOf(resume.Queries.IgnoredRows, endedProblem)},
	ImportLosses:      {layout.Dir.Damage, nil},
}

// ReadProblems streams one of a site's lists as it stands now, without its first skip
// entries. Logs are written when a run ends, so during a run, and after one that was
// killed, the list comes from the state. A copy has only its logs, and may lack those.
func ReadProblems(dir layout.Dir, kind ProblemKind, skip int) Problems {
	list := problemLists[kind]
	if isLogCurrent(dir, kind) {
		return readProblemLog(list.log(dir), skip)
	}
	return func(yield func(Problem, error) bool) {
		state, err := resume.OpenReadOnly(dir.State())
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) { // as when a run was killed before it wrote the schema
				yield(Problem{}, err)
			}
			return
		}
		defer state.Close()
		read := 0
		for p, err := range list.query(state.Queries) {
			read++
			if (err != nil || read > skip) && !yield(p, err) {
				return
			}
		}
	}
}

func isLogCurrent(dir layout.Dir, kind ProblemKind) bool {
	list := problemLists[kind]
	report, _ := ReadReport(dir) // without one, no run is known to have ended
	return list.query == nil || !disk.Exists(dir.State()) ||
		!report.FinishedAt.IsZero() && !dir.IsBeingWritten() && disk.Exists(list.log(dir))
}

// CountProblems returns the length of each of a site's lists.
func CountProblems(dir layout.Dir) (counts map[ProblemKind]int64, err error) {
	counts = map[ProblemKind]int64{}
	for kind, list := range problemLists {
		if isLogCurrent(dir, kind) {
			counts[kind], err = length(logLines(list.log(dir))) // which spares parsing them
		} else {
			counts[kind], err = length(ReadProblems(dir, kind, 0))
		}
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

func length[T any](values iter.Seq2[T, error]) (n int64, err error) {
	for _, err := range values {
		if err != nil {
			return 0, err
		}
		n++
	}
	return n, nil
}

// logLines streams a log's lines, each valid until the next. A missing log has none.
func logLines(path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		log, err := cdxj.OpenShared(path)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(nil, err)
			}
			return
		}
		defer log.Close()
		cdxj.Read(log)(yield)
	}
}

func readProblemLog(path string, skip int) Problems {
	return func(yield func(Problem, error) bool) {
		number := 0
		for line, err := range logLines(path) {
			number++
			if err == nil && number <= skip {
				continue
			}
			var p Problem
			if err == nil && json.Unmarshal(line, &p) != nil {
				p = Problem{File: path, Reason: fmt.Sprintf("line %d cannot be read", number)}
			}
			p.Reason = cmp.Or(p.Reason, p.Rule)
			if !yield(p, err) {
				return
			}
		}
	}
}

func problemsOf[T any](query func(resume.Queries) iter.Seq2[T, error], problem func(T) Problem) func(resume.Queries) Problems {
	return func(q resume.Queries) Problems {
		return func(yield func(Problem, error) bool) {
			for row, err := range query(q) {
				if !yield(problem(row), err) {
					return
				}
			}
		}
	}
}

func endedProblem(e resume.Ended) Problem {
	return Problem{URL: e.URL, Timestamp: e.Timestamp, Referrer: e.Referrer, Attempts: e.Attempts, Reason: e.Reason}
}

func missingProblem(e resume.Ended) Problem {
	return Problem{URL: e.URL, Referrer: e.Referrer, Reason: e.Reason}
}

func cutProblem(c resume.CutItem) Problem {
	return Problem{URL: c.URL, Referrer: c.Referrer, Reason: c.Rule, Rule: c.Rule}
}

func doubtfulProblems(q resume.Queries) Problems {
	if exists, err := q.HasTable("replies"); !exists && err == nil { // an earlier release wrote the state
		return func(func(Problem, error) bool) {}
	}
	return problemsOf(resume.Queries.DoubtfulReplies, func(r resume.StoredReply) Problem {
		line, _ := doubtfulLine(r).(DoubtfulLine)
		return Problem{URL: line.URL, Timestamp: line.Timestamp, Referrer: line.Referrer, Reason: line.Reason}
	})(q)
}
