package disk

import (
	"regexp"
	"strings"
)

var deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])$`)

// IsDeviceName reports whether Windows takes a file name for a device, as it does
// "aux" and "com1" in any case and whatever extension follows.
func IsDeviceName(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.TrimRight(stem, " ")
	return len(stem) <= len("conout$") && deviceName.MatchString(stem)
}
