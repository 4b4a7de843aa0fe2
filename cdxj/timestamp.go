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

// writtenDate matches a date with the year first and its parts divided, perhaps
// followed by a time and an offset from UTC.
var writtenDate = regexp.MustCompile(`(?i)^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?)` +
	`(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,]\d+)?)?)? ?(?:Z|UTC|([+-])([01]\d):?([0-5]\d)?)?)?)?$`)

// Period returns the first and last timestamps of the year, month, day, hour,
// minute or second that date names: 2005, 200503, 2005-3-1, 2005/03/01,
// 2005-03-01T12:30+02:00 and so on up to 14 digits. A time with no offset is in UTC.
func Period(date string) (first, last string, err error) {
	digits, offset := digitsOf(strings.TrimSpace(date))
	n := len(digits)
	if n >= 4 && n <= len(timestampLayout) && n%2 == 0 && startsWithYear(digits) {
		first = digits + "00000101000000"[n:]
	}
	start, err := ParseTimestamp(first)
	if err != nil {
		return "", "", fmt.Errorf("%q is not a date; write one with the year first, like 2005, 2005-03, 2005-03-01 or 20050301123000", date)
	}
	end := start.AddDate(0, 1, 0).Add(-time.Second)
	if n != len("YYYYMM") {
		end, _ = ParseTimestamp(digits + "99991231235959"[n:]) // it has the digits that start has
	}
	return Timestamp(start.Add(-offset)), Timestamp(end.Add(-offset)), nil
}

// digitsOf turns a [writtenDate] into the start of a timestamp, and returns any other as it is.
func digitsOf(date string) (digits string, offset time.Duration) {
	parts := writtenDate.FindStringSubmatch(date)
	if parts == nil {
		return date, 0
	}
	for _, part := range parts[1:7] {
		digits += strings.Repeat("0", len(part)%2) + part
	}
	if sign, hours, minutes := parts[7], parts[8], parts[9]; sign != "" {
		offset, _ = time.ParseDuration(sign + hours + "h0" + minutes + "m") // the pattern has passed it
	}
	return digits, offset
}

// startsWithYear refuses what is more likely a day and a month, as 010110 and 311210 are.
func startsWithYear(digits string) bool {
	return len(digits) == len(timestampLayout) || digits >= "19" && (len(digits) != len("YYYYMM") || digits < "21")
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}
