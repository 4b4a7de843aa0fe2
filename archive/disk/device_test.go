package disk

import "testing"

func TestIsDeviceName(t *testing.T) {
	for name, want := range map[string]bool{
		"aux": true, "NUL.tar.gz": true, "com0": true, "Lpt²": true, "con .txt": true, "CONOUT$": true,
		"auxiliary": false, "com10": false, "_aux": false, "a.con": false, "con x": false, "": false,
	} {
		if got := IsDeviceName(name); got != want {
			t.Errorf("IsDeviceName(%q) = %t", name, got)
		}
	}
}
