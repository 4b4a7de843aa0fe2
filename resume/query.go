package resume

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"sync"
)

// Queries are the questions that both a [DB] and a [Tx] answer.
//
// They take no context: each is short, and a commit must not be abandoned
// because the run is stopping.
type Queries struct {
	conn       preparer
	statements *sync.Map // SQL text to *sql.Stmt
	filter     *bloomFilter
	removed    func(url, timestamp string) bool
}

type preparer interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

func newQueries(conn preparer) Queries { return Queries{conn: conn, statements: new(sync.Map)} }

func (q Queries) prepare(query string) (*sql.Stmt, error) {
	cached, ok := q.statements.Load(query)
	if !ok {
		stmt, err := q.conn.PrepareContext(context.Background(), query)
		if err != nil {
			return nil, err
		}
		if cached, ok = q.statements.LoadOrStore(query, stmt); ok {
			_ = stmt.Close()
		}
	}
	stmt, _ := cached.(*sql.Stmt)
	return stmt, nil
}

func (q Queries) close() {
	q.statements.Range(func(_, cached any) bool {
		stmt, _ := cached.(*sql.Stmt)
		_ = stmt.Close()
		return true
	})
	q.statements.Clear()
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.result(query, args...)
	return err
}

func (tx *Tx) result(query string, args ...any) (sql.Result, error) {
	stmt, err := tx.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(context.Background(), args...)
}

// insert returns the id of the new row.
func (tx *Tx) insert(query string, args ...any) (int64, error) {
	result, err := tx.result(query, args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// row is a pointer to a struct that says where a query's columns go.
type row[T any] interface {
	*T
	columns() []any
}

// all streams a query's rows.
func all[T any, P row[T]](q Queries, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var value T
		columns := P(&value).columns()
		err := q.each(query, args, columns, func() bool { return yield(value, nil) })
		if err != nil {
			yield(value, err)
		}
	}
}

// list returns a query's rows, of which there must be few.
func list[T any, P row[T]](q Queries, query string, args ...any) ([]T, error) {
	var values []T
	for value, err := range all[T, P](q, query, args...) {
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// first returns a query's first row, or nil.
func first[T any, P row[T]](q Queries, query string, args ...any) (*T, error) {
	var value T
	var found *T
	err := q.each(query, args, P(&value).columns(), func() bool { found = &value; return false })
	return found, err
}

// scalar returns the one column of a query's first row, or the zero value.
func scalar[T any](q Queries, query string, args ...any) (T, error) {
	var value T
	err := q.each(query, args, []any{&value}, func() bool { return false })
	return value, err
}

// each scans row after row into columns, while more returns true.
func (q Queries) each(query string, args, columns []any, more func() bool) error {
	stmt, err := q.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(context.Background(), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err = rows.Scan(columns...); err != nil {
			break
		}
		if !more() {
			return nil
		}
	}
	return errors.Join(err, rows.Err())
}
