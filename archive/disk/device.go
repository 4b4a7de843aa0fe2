package disk

import "strings"

// IsDeviceName reports whether Windows takes a file name for a device, as it does
// "aux" and "com1" in any case and whatever extension follows.
func IsDeviceName(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.ToLower(strings.TrimRight(stem, " "))
	switch stem {
	case "con", "prn", "aux", "nul", "conin$", "conout$":
		return true
	}
	if !strings.HasPrefix(stem, "com") && !strings.HasPrefix(stem, "lpt") {
		return false
	}
	number := []rune(stem[len("com"):])
	return len(number) == 1 && strings.ContainsRune("0123456789¹²³", number[0])
}
