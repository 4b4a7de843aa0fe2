package page

import (
	"bytes"
	"testing"
)

func TestReadPageKeepsEveryByte(t *testing.T) {
	text := bytes.Repeat([]byte("0123456"), commonSize/3)
	for _, size := range []int{0, commonSize - 1, commonSize, commonSize + 1, len(text)} {
		if got, err := readPage(bytes.NewReader(text[:size])); err != nil || !bytes.Equal(got, text[:size]) {
			t.Errorf("a page of %d bytes gave %d, or other ones: %v", size, len(got), err)
		}
	}
}
