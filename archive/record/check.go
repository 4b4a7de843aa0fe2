package record

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strings"
)

// DigestError says that a record's bytes do not have the digest that one of
// its fields states.
type DigestError struct {
	Field string

	blockHolds bool
}

func (e *DigestError) Error() string { return "the record does not match its " + e.Field }

// IsMisstated reports whether err is only that of a payload digest, in a record
// whose block digest holds. Its bytes are then as they were written, by a tool
// that hashed something else, such as the decoded payload.
func IsMisstated(err error) bool {
	mismatch, ok := errors.AsType[*DigestError](err)
	return ok && mismatch.blockHolds
}

// A statedDigest is the value of a digest field, and the hash that will test it.
type statedDigest struct {
	hash.Hash
	value string
}

// newStatedDigest returns nil if there is no digest, or its algorithm is unknown.
func newStatedDigest(digest string) *statedDigest {
	algorithm, value, _ := strings.Cut(digest, ":")
	switch strings.ReplaceAll(strings.ToLower(algorithm), "-", "") {
	case "sha1":
		return &statedDigest{sha1.New(), value}
	case "sha256":
		return &statedDigest{sha256.New(), value}
	case "sha512":
		return &statedDigest{sha512.New(), value}
	case "md5":
		return &statedDigest{md5.New(), value}
	}
	return nil
}

// holds is called once, with the surplus of the block. A digest may leave that out
// only if it is all newlines.
func (d *statedDigest) holds(surplus []byte) bool {
	if d == nil {
		return false
	}
	if len(bytes.Trim(surplus, "\r\n")) == 0 && d.matches() {
		return true
	}
	d.Write(surplus)
	return d.matches()
}

func (d *statedDigest) matches() bool {
	sum := d.Sum(nil)
	value := strings.TrimRight(d.value, "=")
	return strings.EqualFold(value, base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(sum)) ||
		strings.EqualFold(value, hex.EncodeToString(sum)) ||
		value == base64.RawStdEncoding.EncodeToString(sum)
}

// ErrUnknownDigest says that a digest names no algorithm that is known here.
var ErrUnknownDigest = errors.New("unknown kind of digest")

// HasDigest reads r, and reports whether its bytes have a digest such as "sha256:" and hex.
func HasDigest(r io.Reader, digest string) (bool, error) {
	d := newStatedDigest(digest)
	if d == nil {
		return false, ErrUnknownDigest
	}
	_, err := Pour(d, r)
	return err == nil && d.matches(), err
}

// hashBlock feeds h the block from byte start on, as it is read.
func (r *Record) hashBlock(h hash.Hash, start int64) {
	kept := r.keptBlock()
	if r.block.extended {
		kept = kept[:r.Length-int64(len(r.block.surplus))]
	}
	h.Write(kept[min(start, int64(len(kept))):])
	r.block.hashes = append(r.block.hashes, h)
}

// startDigest starts to test the digest in field against the block from start on.
func (r *Record) startDigest(field string, start int64) *statedDigest {
	d := newStatedDigest(r.Header.Get(field))
	if d != nil {
		r.hashBlock(d, start)
	}
	return d
}

// PayloadDigest reads the record and returns the SHA-1 of its payload as
// stored, as "sha1:" and base32. For a record that states no payload digest,
// it may also follow [Record.Check].
func (r *Record) PayloadDigest() (string, error) {
	if r.digest != "" {
		return r.digest, nil
	}
	if r.digester.Hash == nil {
		if err := r.canHash(); err != nil {
			return "", err
		}
		r.digestPayload()
	}
	if err := r.Finish(); err != nil {
		return "", err
	}
	if r.block.extended {
		r.digester.Write(r.block.surplus)
	}
	r.digest = r.digester.Digest()
	return r.digest, nil
}

func (r *Record) digestPayload() {
	r.digester = NewDigester()
	r.hashBlock(r.digester, r.headLength)
}

// canHash finds where the payload starts, and fails if it is too late to hash it.
func (r *Record) canHash() error {
	if !r.block.keeping {
		return errAlreadyRead
	}
	_, err := r.HTTP()
	return err
}

// Check reads the record and tests the block and payload digests that it
// states, returning a [*DigestError] if one fails. A payload digest may cover
// the chunk framing or not, and start after an interim head, as tools differ.
func (r *Record) Check() error { return r.check(false) }

// check tests the payload digest too, unless blockSuffices and there is a block digest.
func (r *Record) check(blockSuffices bool) error {
	if err := r.canHash(); err != nil {
		return err
	}
	if r.Header.Get("WARC-Payload-Digest") == "" {
		r.digestPayload()
	}
	var block, payload, unframed, early *statedDigest
	if r.Type() != "revisit" { // some state the digest of the block they left out
		block = r.startDigest("WARC-Block-Digest", 0)
	}
	if r.holdsPayload() && (block == nil || !blockSuffices) {
		payload = r.startDigest("WARC-Payload-Digest", r.headLength)
	}
	if payload != nil && r.Chunked() {
		unframed = newStatedDigest(r.Header.Get("WARC-Payload-Digest"))
	}
	if payload != nil && r.interimEnd > 0 {
		early = r.startDigest("WARC-Payload-Digest", r.interimEnd)
	}
	if unframed != nil {
		_, _ = io.Copy(unframed, r.Entity()) // damage shows in Finish, bad framing in the digest
	}
	err := r.Finish()
	switch surplus := r.block.surplus; {
	case err != nil:
		return err
	case block != nil && !block.holds(surplus):
		return &DigestError{Field: "WARC-Block-Digest"}
	case payload != nil && !payload.holds(surplus) && !unframed.holds(nil) && !early.holds(surplus):
		return &DigestError{Field: "WARC-Payload-Digest", blockHolds: block != nil}
	}
	return nil
}

// CheckIntact is [Record.Check] for a caller that asks only whether the record's bytes are
// as they were written. A block digest proves that, since it covers the payload too. So
// this hashes each byte once, and never returns an error that [IsMisstated].
func (r *Record) CheckIntact() error { return r.check(true) }

// holdsPayload reports whether the payload that the record's digest describes
// is all in the record, and its start is known.
func (r *Record) holdsPayload() bool {
	if r.Header.Get("WARC-Segment-Number") != "" {
		return false
	}
	switch r.Type() {
	case "resource", "conversion":
		return true
	case "response":
		return r.head != nil || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/http")
	}
	return false
}
