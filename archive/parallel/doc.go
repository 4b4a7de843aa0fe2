// Package parallel spreads a stream of work over all cores, and has the waits that end
// with a context.
package parallel
