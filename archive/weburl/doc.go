// Package weburl is URLs as archives hold them: cutting, resolving and spelling
// them without changing their bytes, and telling which of them name one page.
package weburl
