package record

import (
	"crypto/sha1"
	"encoding/base32"
	"encoding/hex"
	"hash"
	"strings"
)

// EmptyDigest is the digest of no bytes.
const EmptyDigest = "sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"

// Digester computes the digest of what is written to it.
type Digester struct{ hash.Hash }

// NewDigester returns a Digester for SHA-1, which web archives index by.
func NewDigester() Digester { return Digester{sha1.New()} }

// Digest returns "sha1:" and the base32 hash of the bytes so far.
func (d Digester) Digest() string { return sha1Digest(d.Sum(nil)) }

func sha1Digest(sum []byte) string { return "sha1:" + base32.StdEncoding.EncodeToString(sum) }

// NormalDigest spells a SHA-1 digest as Digester does, whether it came in hex or
// base32, with or without its label. Anything else gives "".
func NormalDigest(digest string) string {
	if isNormalDigest(digest) {
		return digest
	}
	digest = strings.TrimPrefix(strings.ToUpper(digest), "SHA1:")
	decode := base32.StdEncoding.DecodeString
	if len(digest) == 2*sha1.Size {
		decode = hex.DecodeString
	}
	sum, err := decode(digest)
	if err != nil || len(sum) != sha1.Size {
		return ""
	}
	return sha1Digest(sum)
}

// isNormalDigest spares decoding the spelling that nearly every digest has.
func isNormalDigest(digest string) bool {
	value, labelled := strings.CutPrefix(digest, "sha1:")
	notBase32 := func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '2' || r > '7') }
	return labelled && len(digest) == len(EmptyDigest) && !strings.ContainsFunc(value, notBase32)
}
