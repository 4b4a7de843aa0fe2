package export

import (
	"fmt"

	"sitewarc/archive/disk"
)

// checkApart refuses an output directory inside an input directory or around
// it, where a file that is written could replace one that is to be read.
func checkApart(output, input string) error {
	switch {
	case disk.IsWithin(output, input):
		return fmt.Errorf("the output %s is inside the input %s, which is never modified; choose another --output", output, input)
	case disk.IsWithin(input, output):
		return fmt.Errorf("the output %s holds the input %s, which is never modified; choose another --output", output, input)
	}
	return nil
}
