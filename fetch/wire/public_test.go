package wire

import (
	"net/netip"
	"strings"
	"testing"
)

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "192.0.2.1 203.0.113.9 2001:db8::1 ::ffff:192.0.2.1 64:ff9b::192.0.2.1",
		false: `127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255
			::1 :: fe80::1%eth0 fd00::1 ::ffff:10.1.2.3 ::127.0.0.1 64:ff9b::10.1.2.3 2002:7f00:1::`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("isPublic(%s) is %t", address, !want)
			}
		}
	}
}
