package record

import (
	"slices"
	"strings"
)

// Field is one line of a WARC or HTTP header.
type Field struct{ Name, Value string }

// Fields is a header. Names compare without regard to case; their order,
// spelling and repeats are kept.
type Fields []Field

// Get returns the first value of name, or "".
func (f Fields) Get(name string) string {
	for _, field := range f {
		if field.Is(name) {
			return field.Value
		}
	}
	return ""
}

// Values returns every value of name, in order.
func (f Fields) Values(name string) []string {
	var values []string
	for _, field := range f {
		if field.Is(name) {
			values = append(values, field.Value)
		}
	}
	return values
}

// Add appends a field.
func (f *Fields) Add(name, value string) { *f = append(*f, Field{name, value}) }

// Set gives name a single value, in the place of its first field if it has one.
func (f *Fields) Set(name, value string) {
	i := slices.IndexFunc(*f, func(field Field) bool { return field.Is(name) })
	if i < 0 {
		f.Add(name, value)
		return
	}
	spelling := (*f)[i].Name
	f.Del(name)
	*f = slices.Insert(*f, i, Field{spelling, value})
}

// Del removes every field called name.
func (f *Fields) Del(name string) {
	*f = slices.DeleteFunc(*f, func(field Field) bool { return field.Is(name) })
}

// Is reports whether the field is called name.
func (f Field) Is(name string) bool {
	return len(f.Name) == len(name) && strings.EqualFold(f.Name, name)
}

// appendTo appends the fields' lines to b, and the blank line that ends a header.
func (f Fields) appendTo(b []byte) []byte {
	for _, field := range f {
		b = append(b, oneLine(field.Name)...)
		b = append(b, ": "...)
		b = append(b, oneLine(field.Value)...)
		b = append(b, "\r\n"...)
	}
	return append(b, "\r\n"...)
}

// oneLine keeps text from the network from starting a header line of its own.
func oneLine(text string) string {
	if !strings.Contains(text, "\r") && !strings.Contains(text, "\n") && !strings.Contains(text, "\x00") {
		return text
	}
	return strings.NewReplacer("\r", "%0D", "\n", "%0A", "\x00", "%00").Replace(text)
}
