package cmd

import "sitewarc/archive/site"

// repetition is a remembered command, ready to be run again.
type repetition struct {
	site.Command
	dir   string
	flags []givenFlag
	err   error // why it cannot be run
}
