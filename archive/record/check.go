package record

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"io"
	"strings"
)

// DigestError says that a record's bytes do not have the digest that one of
// its fields states.
type DigestError struct{ Field string }

func (e *DigestError) Error() string { return "the record does not match its " + e.Field }

// A claim is a stated digest and the hash that will test it.
type claim struct {
	hash.Hash
	value string
}

// newClaim returns nil if there is no digest, or its algorithm is unknown.
func newClaim(digest string) *claim {
	algorithm, value, _ := strings.Cut(digest, ":")
	switch strings.ReplaceAll(strings.ToLower(algorithm), "-", "") {
	case "sha1":
		return &claim{sha1.New(), value}
	case "sha256":
		return &claim{sha256.New(), value}
	case "sha512":
		return &claim{sha512.New(), value}
	case "md5":
		return &claim{md5.New(), value}
	}
	return nil
}

func (c *claim) holds() bool {
	if c == nil {
		return false
	}
	sum := c.Sum(nil)
	value := strings.TrimRight(c.value, "=")
	return strings.EqualFold(value, base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(sum)) ||
		strings.EqualFold(value, hex.EncodeToString(sum)) ||
		value == base64.RawStdEncoding.EncodeToString(sum)
}

// hashBlock feeds h the block from byte start on, as it is read.
func (r *Record) hashBlock(h hash.Hash, start int64) {
	h.Write(r.keptBlock()[start:])
	r.block.hashes = append(r.block.hashes, h)
}

// claim starts to test the digest in field against the block from start on.
func (r *Record) claim(field string, start int64) *claim {
	c := newClaim(r.Header.Get(field))
	if c != nil {
		r.hashBlock(c, start)
	}
	return c
}

// PayloadDigest reads the record and returns the SHA-1 of its payload as
// stored, as "sha1:" and base32. For a record that states no payload digest,
// it may also follow [Record.Check].
func (r *Record) PayloadDigest() (string, error) {
	if r.digester.Hash == nil {
		if err := r.canHash(); err != nil {
			return "", err
		}
		r.digestPayload()
	}
	if err := r.Finish(); err != nil {
		return "", err
	}
	return r.digester.Digest(), nil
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
// Meanwhile use, unless nil, may read the record's [Record.Entity].
func (r *Record) Check(use func(entity io.Reader)) error {
	if err := r.canHash(); err != nil {
		return err
	}
	if r.Header.Get("WARC-Payload-Digest") == "" {
		r.digestPayload()
	}
	var block, payload, unframed, early *claim
	if r.Type() != "revisit" { // some state the digest of the block they left out
		block = r.claim("WARC-Block-Digest", 0)
	}
	if r.holdsPayload() {
		payload = r.claim("WARC-Payload-Digest", r.headLength)
	}
	if payload != nil && r.Chunked() {
		unframed = newClaim(r.Header.Get("WARC-Payload-Digest"))
	}
	if payload != nil && r.interimEnd > 0 {
		early = r.claim("WARC-Payload-Digest", r.interimEnd)
	}
	r.readEntity(use, unframed)
	switch err := r.Finish(); {
	case err != nil:
		return err
	case block != nil && !block.holds():
		return &DigestError{"WARC-Block-Digest"}
	case payload != nil && !payload.holds() && !unframed.holds() && !early.holds():
		return &DigestError{"WARC-Payload-Digest"}
	}
	return nil
}

// readEntity passes the entity to use, and all of it to c; either may be nil.
func (r *Record) readEntity(use func(io.Reader), c *claim) {
	if use == nil && c == nil {
		return
	}
	entity := r.Entity()
	if c != nil {
		entity = io.TeeReader(entity, c)
	}
	if use != nil {
		use(entity)
	}
	_, _ = io.Copy(io.Discard, entity) // damage shows in Finish, bad framing in c
}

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
