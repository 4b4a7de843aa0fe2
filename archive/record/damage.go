package record

import (
	"errors"
	"fmt"
)

// DamageError says that the bytes at an offset are not a sound record. A
// failure to read them is never a DamageError.
type DamageError struct {
	Path   string
	Offset int64
	Cause  error
}

func (e *DamageError) Error() string {
	if errors.Is(e.Cause, ErrMissing) {
		return e.Path + ": " + e.Cause.Error()
	}
	return fmt.Sprintf("%s is damaged at offset %d: %v", e.Path, e.Offset, e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }

// ErrMissing is the cause of damage when a whole file or folder is gone.
var ErrMissing = errors.New("is missing")

// ErrCutShort is the cause of damage when a file ends inside a record.
var ErrCutShort = errors.New("the file ends inside a record")
