// Package media tells what kind of content a body is, from its Content-Type, its
// URL and its first bytes.
package media
