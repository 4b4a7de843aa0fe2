package record

import (
	"crypto/sha256"
	"encoding/hex"
)

// Fingerprint stands for the exact uncompressed bytes of a record, or of a
// series of records, in whatever container.
type Fingerprint [sha256.Size]byte

// Add extends a series by one record.
func (f *Fingerprint) Add(record Fingerprint) { *f = sha256.Sum256(append(f[:], record[:]...)) }

// Fingerprint starts to hash the record as [Record.Tee] copies it. The function
// that it returns reads whatever is left, and gives the result.
func (r *Record) Fingerprint() func() (Fingerprint, error) {
	h := sha256.New()
	err := r.Tee(h)
	return func() (Fingerprint, error) {
		if err == nil {
			err = r.Finish()
		}
		return Fingerprint(h.Sum(nil)), err
	}
}

// MarshalText gives the fingerprint in hex.
func (f Fingerprint) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, f[:]), nil }

// UnmarshalText reads what [Fingerprint.MarshalText] wrote.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	sum, err := hex.AppendDecode(nil, text)
	copy(f[:], sum)
	return err
}
