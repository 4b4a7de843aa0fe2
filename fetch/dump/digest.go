package dump

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"hash"
	"io"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// Sites know payloads by SHA-1, and some archives list SHA-256. A capture that matched
// such a row has the SHA-256 as its revision, which leads from one to the other.

const sha256Label = "sha256:"

func isSHA256(digest string) bool { return strings.HasPrefix(digest, sha256Label) }

// normalDigest spells SHA-1 in base32 and SHA-256 in hex, each with its label. Anything
// else gives "".
func normalDigest(digest string) string {
	if sha1 := record.NormalDigest(digest); sha1 != "" {
		return sha1
	}
	digest = strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(digest), "SHA256:"), "SHA-256:")
	sum, err := hex.DecodeString(digest)
	if err != nil {
		sum, err = base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.TrimRight(digest, "="))
	}
	if err != nil || len(sum) != sha256.Size {
		return ""
	}
	return sha256Label + hex.EncodeToString(sum)
}

// DigestCheck compares what is written to it with a listed digest.
type DigestCheck struct {
	hash.Hash
	listed string
}

// NewDigestCheck returns a check against the digest of a [Row].
func NewDigestCheck(listed string) DigestCheck {
	if isSHA256(listed) {
		return DigestCheck{sha256.New(), listed}
	}
	return DigestCheck{record.NewDigester(), listed}
}

// Passes reports whether the bytes so far have the listed digest.
func (c DigestCheck) Passes() bool { return normalDigest(hex.EncodeToString(c.Sum(nil))) == c.listed }

// HasDigest reports whether a payload has the digest of a [Row].
func HasDigest(payload *capture.Payload, listed string) bool {
	if !isSHA256(listed) {
		return payload.Digest() == listed
	}
	check := NewDigestCheck(listed)
	_, err := io.Copy(check, payload.Reader())
	return err == nil && check.Passes()
}

// withStoredDigest returns the row with a SHA-256 digest replaced by the SHA-1 of the
// same payload, if the site has that payload.
func (r Row) withStoredDigest(state *resume.DB) (Row, error) {
	if !isSHA256(r.Digest) {
		return r, nil
	}
	sha1, err := state.DigestWithSHA256(r.Digest)
	if sha1 != "" {
		r.Digest = sha1
	}
	return r, err
}
