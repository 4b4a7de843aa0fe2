package record

import (
	"io"
	"sync"
)

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// Pour is [io.Copy] without a new buffer for each of a million small records.
func Pour(w io.Writer, r io.Reader) (int64, error) {
	buf, _ := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buf)
	// A file's ReadFrom would make a buffer of its own.
	return io.CopyBuffer(struct{ io.Writer }{w}, r, buf[:])
}

// Join is [io.MultiReader], but copying from it makes no buffer.
func Join(parts ...io.Reader) io.Reader { return &joined{parts} }

type joined struct{ parts []io.Reader }

func (j *joined) Read(p []byte) (int, error) {
	if len(j.parts) != 1 {
		j.parts = []io.Reader{io.MultiReader(j.parts...)}
	}
	return j.parts[0].Read(p)
}

func (j *joined) WriteTo(w io.Writer) (total int64, err error) {
	for _, part := range j.parts {
		n, err := Pour(w, part)
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}
