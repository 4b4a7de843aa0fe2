// Package polite is the HTTP client that all sources share. A [Client] keeps to each
// host's limits, tries requests again, and waits for a host that is down.
package polite
