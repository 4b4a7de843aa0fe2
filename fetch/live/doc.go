// Package live turns exchanges with live servers into records. It keeps the cookies
// and credentials of a [Session], and keeps them out of what is stored.
package live
