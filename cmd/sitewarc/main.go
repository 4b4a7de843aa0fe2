// Old servers' certificates may have negative serial numbers, which Go refuses by default.
//go:debug x509negativeserial=1

// Command sitewarc saves websites into WARC collections that pywb replays.
package main

import (
	"os"

	"sitewarc/cmd"
)

func main() { os.Exit(cmd.Main()) }
