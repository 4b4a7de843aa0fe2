package history

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// Write replaces the file with one that has the journal's changes too, unless there
// are none. It reports whether it did. Only [Dump.Close] may follow it.
func (d *Dump) Write(ctx context.Context) (written bool, err error) {
	if !d.changed {
		return false, nil
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return false, err
	}
	defer decoder.Close()
	err = d.update(func(tx *transaction) error {
		return d.fs.Replace(d.path, func(file io.Writer) error {
			compressed, err := d.compression.writer(file)
			if err != nil {
				return err
			}
			m := &merger{ctx: ctx, tx: tx, decoder: decoder, out: bufio.NewWriterSize(compressed, 64<<10)}
			return errors.Join(m.merge(d), compressed.Close())
		})
	})
	d.written = err == nil
	return d.written, err
}

// merger is the visitor that copies the old file, and puts the journal's revisions in
// their places. The pages that the file lacks come last.
type merger struct {
	ctx     context.Context
	tx      *transaction
	decoder *zstd.Decoder
	out     *bufio.Writer // which keeps its first error

	position int64
	current  page
	started  bool      // current's start tag is written, which waits for its first revision
	fetched  *sql.Rows // current's revisions in the journal, in order; nil after the last
	next     revision  // the row that fetched is at
}

func (m *merger) merge(d *Dump) error {
	var header string
	if _, err := m.tx.find(`SELECT header FROM site WHERE id = ?`, 1, &header); err != nil {
		return err
	}
	_, _ = m.out.WriteString(header)
	if err := d.scan(m.ctx, m); err != nil {
		return err
	}
	for after := int64(0); ; {
		found, err := m.tx.find(`SELECT id FROM pages WHERE id > ? AND position = 0 ORDER BY id LIMIT 1`, after, &after)
		if found {
			err = m.beginPage(after, 0)
		}
		if err != nil {
			return err
		}
		if !found {
			break
		}
	}
	if err := m.endPage(); err != nil {
		return err
	}
	_, _ = m.out.WriteString(dumpEnd)
	return m.out.Flush()
}

func (m *merger) header(string) error { return nil } // the journal's is the same, or newer

func (m *merger) page(p page) error {
	m.position++
	return m.beginPage(p.id, m.position)
}

// beginPage ends the last page too. Other tools repeat a page in their dumps, and then
// its last element gets the new revisions.
func (m *merger) beginPage(id, position int64) error {
	if err := m.endPage(); err != nil {
		return err
	}
	m.current = page{id: id}
	var lastPosition int64
	found, err := m.tx.find(`SELECT namespace, title, coalesce(redirect, ''), position FROM pages WHERE id = ?`, id,
		&m.current.namespace, &m.current.title, &m.current.redirect, &lastPosition)
	if !found || position != lastPosition {
		return err
	}
	stmt, err := m.tx.statement(`SELECT id, timestamp, xml FROM revisions WHERE page = ? AND xml IS NOT NULL ORDER BY timestamp, id`)
	if err != nil {
		return err
	}
	if m.fetched, err = stmt.Query(id); err != nil { //nolint:rowserrcheck // advance checks it
		return err
	}
	return m.advance()
}

// revision drops one that was removed, or that the journal has a newer copy of.
func (m *merger) revision(r revision) error {
	for m.fetched != nil && m.next.before(r) {
		if err := m.writeFetched(); err != nil {
			return err
		}
	}
	kept, err := m.tx.find(`SELECT 1 FROM revisions WHERE id = ? AND xml IS NULL`, r.id, new(int))
	if !kept {
		return err
	}
	return m.write(r.xml)
}

func (m *merger) endPage() error {
	for m.fetched != nil {
		if err := m.writeFetched(); err != nil {
			return err
		}
	}
	if m.started {
		m.started = false
		_, _ = m.out.WriteString(pageEnd)
	}
	return nil
}

func (m *merger) advance() error {
	if m.fetched.Next() {
		return m.fetched.Scan(&m.next.id, &m.next.timestamp, &m.next.xml)
	}
	err := m.fetched.Err()
	m.fetched = nil
	return err
}

func (m *merger) writeFetched() error {
	element, err := m.decoder.DecodeAll(m.next.xml, nil)
	if err != nil {
		return err
	}
	if err := m.write(element); err != nil {
		return err
	}
	return m.advance()
}

func (m *merger) write(element []byte) error {
	if !m.started {
		m.started = true
		_, _ = m.out.WriteString(m.current.start())
	}
	_, _ = m.out.WriteString("    ")
	_, _ = m.out.Write(element)
	if err := m.out.WriteByte('\n'); err != nil {
		return err
	}
	return context.Cause(m.ctx)
}
