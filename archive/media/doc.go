// Package media tells what kind of content a body is, from its Content-Type, its
// URL and its first bytes.
//
// [TypeOf] is the one classifier. A body's [Format], its collection and the name of
// its file in an export all follow from the type that it gives.
package media
