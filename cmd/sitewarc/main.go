// Command sitewarc saves websites into WARC collections that pywb replays.
package main

import (
	"os"

	"sitewarc/cmd"
)

func main() { os.Exit(cmd.Main()) }
