// Package live turns exchanges with live servers into records. Every command that does
// so takes the same path: a [Receiver] reads a response into an [Exchange], from which a
// [Redactor] has taken the credentials, and a [Recorder] makes its records and stores them.
//
// A [Fetcher] makes the requests too, politely, with the cookies and credentials of a [Session].
package live
