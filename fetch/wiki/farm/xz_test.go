package farm

import (
	"bytes"
	"fmt"
	"io"
	"testing"
)

func TestCompressRoundTrips(t *testing.T) {
	for _, size := range []int{0, 1, 2, 3, 1000, blockSize, blockSize + 1} {
		plain := make([]byte, size)
		for i := 0; i < size; i += 4093 {
			copy(plain[i:], fmt.Sprint(i))
		}
		var packed, unpacked bytes.Buffer
		if err := compress(t.Context(), &packed, bytes.NewReader(plain), int64(size)); err != nil {
			t.Fatal(err)
		}
		err := decompress(t.Context(), &unpacked, bytes.NewReader(packed.Bytes()), int64(packed.Len()))
		if err != nil || !bytes.Equal(unpacked.Bytes(), plain) {
			t.Errorf("%d bytes came back as %d: %v", size, unpacked.Len(), err)
		}
	}
}

func TestNoCutArchiveUnpacks(t *testing.T) {
	plain := bytes.Repeat([]byte("a page of text "), 100)
	var packed bytes.Buffer
	if err := compress(t.Context(), &packed, bytes.NewReader(plain), int64(len(plain))); err != nil {
		t.Fatal(err)
	}
	for n := range packed.Len() {
		if decompress(t.Context(), io.Discard, bytes.NewReader(packed.Bytes()[:n]), int64(n)) == nil {
			t.Errorf("the first %d of %d bytes pass for whole", n, packed.Len())
		}
	}
}
