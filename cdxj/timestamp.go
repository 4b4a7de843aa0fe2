package cdxj

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const timestampLayout = "20060102150405"

// Timestamp returns t as 14 digits, in UTC.
func Timestamp(t time.Time) string { return t.UTC().Format(timestampLayout) }

// ParseTimestamp is the inverse of [Timestamp].
func ParseTimestamp(timestamp string) (time.Time, error) {
	t, err := time.Parse(timestampLayout, timestamp)
	if err != nil || !isDigits(timestamp) {
		return time.Time{}, fmt.Errorf("%q is not a timestamp of the form YYYYMMDDhhmmss", timestamp)
	}
	return t, nil
}

var isoDate = regexp.MustCompile(`^\d{4}(-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d)?)?Z?)?)?)?$`)

// Period returns the first and last timestamps of the year, month, day, hour,
// minute or second that date names: 2005, 200503, 2005-03-01,
// 2005-03-01T12:30 and so on up to 14 digits.
func Period(date string) (first, last string, err error) {
	digits := date
	if isoDate.MatchString(date) {
		digits = strings.NewReplacer("-", "", "T", "", " ", "", ":", "", "Z", "").Replace(date)
	}
	n := len(digits)
	if n >= 4 && n <= len(timestampLayout) && n%2 == 0 {
		first = digits + "00000101000000"[n:]
	}
	start, err := ParseTimestamp(first)
	if err != nil {
		return "", "", fmt.Errorf("%q is not a date; write one like 2005, 2005-03, 2005-03-01 or 20050301123000", date)
	}
	if n == len("YYYYMM") {
		return first, Timestamp(start.AddDate(0, 1, 0).Add(-time.Second)), nil
	}
	return first, digits + "99991231235959"[n:], nil
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}
