// Package capture builds records, and describes them for the index and the state. It
// needs no open site: a [Builder] turns a [Draft] and a [Payload] into an [Entry].
package capture
