package export

import (
	"errors"
	"fmt"
	"os"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
)

// The reasons for refusing an output. Each reads as the end of a sentence about it.
var (
	ErrOutputExists   = errors.New("already exists")
	ErrOutputNotEmpty = errors.New("is not empty")
	ErrNotFolder      = errors.New("is not a directory")
	ErrNotFile        = errors.New("is not a file")
	ErrWrongExtension = errors.New("has the extension of another format")
	ErrOverlapsInput  = errors.New("which is never modified")
)

// CheckOutput says why [Export] would refuse the output, and changes nothing.
func (o Options) CheckOutput() error {
	switch {
	case o.Output == "":
		return errors.New("the output has no name")
	case o.Format == WACZ:
		return checkFile(o.Output, o.Force)
	}
	return checkFolder(o.Output, o.Force)
}

// checkFolder refuses an output that is a file, or that holds anything unless force is set.
func checkFolder(dir string, force bool) error {
	if info, err := os.Stat(dir); err != nil {
		return nil // making it will tell why
	} else if !info.IsDir() {
		return fmt.Errorf("%s %w", dir, ErrNotFolder)
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	if names, _ := d.Readdirnames(1); len(names) > 0 && !force {
		return fmt.Errorf("%s %w", dir, ErrOutputNotEmpty)
	}
	return nil
}

func checkFile(name string, force bool) error {
	info, err := os.Stat(name)
	switch {
	case container.IsFileName(name):
		return fmt.Errorf("%s %w", name, ErrWrongExtension)
	case os.IsPathSeparator(name[len(name)-1]), err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s %w", name, ErrNotFile)
	case err == nil && !force:
		return fmt.Errorf("%s %w", name, ErrOutputExists)
	}
	return nil
}

// checkNoOverlap refuses an output inside an input directory or around it, where a
// file that is written could replace one that is to be read.
func checkNoOverlap(output, input string) error {
	switch {
	case disk.IsWithin(output, input):
		return fmt.Errorf("the output %s is inside the input %s, %w", output, input, ErrOverlapsInput)
	case disk.IsWithin(input, output):
		return fmt.Errorf("the output %s holds the input %s, %w", output, input, ErrOverlapsInput)
	}
	return nil
}
