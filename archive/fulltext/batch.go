package fulltext

import (
	"context"
	"database/sql"
	"errors"
)

// batchSize is about how many bytes are added in one transaction. A kill loses no more.
const batchSize = 64 << 20

// A batch adds rows to an index, in transactions that each leave it sound. It takes no
// context, so that an interruption cannot part a text from its capture.
type batch struct {
	db                                      *sql.Conn
	tx                                      *sql.Tx
	captures, folders, texts, words, titles *sql.Stmt
	size                                    int
}

func (b *batch) begin() (err error) {
	if b.tx != nil {
		return nil
	}
	if b.tx, err = b.db.BeginTx(context.Background(), nil); err != nil {
		return err
	}
	prepare := func(query string) *sql.Stmt {
		statement, failure := b.tx.Prepare(query)
		err = errors.Join(err, failure)
		return statement
	}
	b.captures = prepare("INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
	b.folders = prepare("INSERT INTO folders VALUES (?1, ?2, ?2) ON CONFLICT DO UPDATE SET first = min(first, ?2), last = max(last, ?2)")
	b.texts = prepare("INSERT INTO texts (cut, title, body) VALUES (?, ?, ?)")
	b.words = prepare("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)")
	b.titles = prepare("INSERT INTO titles (rowid, title) VALUES (?, ?)")
	return err
}

// addText returns a text's row, or 0 if it has no words. A call of addCapture must follow.
func (b *batch) addText(t *text) (row int64, err error) {
	if len(t.titleWords)+len(t.bodyWords) == 0 {
		return 0, nil
	}
	if err := b.begin(); err != nil {
		return 0, err
	}
	result, err := b.texts.Exec(t.cut, t.title, append([]byte{}, t.body...))
	if err != nil {
		return 0, err
	}
	if row, err = result.LastInsertId(); err != nil {
		return 0, err
	}
	b.size += len(t.bodyWords)
	if _, err := b.words.Exec(row, t.titleWords, t.bodyWords); err != nil {
		return 0, err
	}
	_, err = b.titles.Exec(row, t.titleWords)
	return row, err
}

// execute runs a statement that is too rare to prepare.
func (b *batch) execute(statement string, args ...any) error {
	if err := b.begin(); err != nil {
		return err
	}
	_, err := b.tx.Exec(statement, args...)
	return err
}

func (b *batch) addCapture(a addition, text int64) error {
	if err := b.begin(); err != nil {
		return err
	}
	request := a.Request.URL(a.URL)
	if request == a.URL {
		request = ""
	}
	_, err := b.captures.Exec(a.fingerprint, a.payload, text, hash(a.Page()), a.URL, request, a.Timestamp, a.HasContent())
	if err == nil && text != 0 {
		_, err = b.folders.Exec(a.folder, text)
	}
	if err != nil {
		return err
	}
	const rowSize = 200
	b.size += rowSize
	if b.size >= batchSize {
		return b.commit()
	}
	return nil
}

func (b *batch) commit() error   { return b.end((*sql.Tx).Commit) }
func (b *batch) rollback() error { return b.end((*sql.Tx).Rollback) }

func (b *batch) end(how func(*sql.Tx) error) error {
	tx := b.tx
	if tx == nil {
		return nil
	}
	b.tx, b.size = nil, 0
	return how(tx)
}
