package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
)

// ErrNotPublic is the cause when a request that is PublicOnly is refused.
var ErrNotPublic = errors.New("not a public address")

// ResolveFunc returns a host name's addresses.
type ResolveFunc func(ctx context.Context, host string) ([]netip.Addr, error)

// reserved is what the IANA special-purpose registries keep off the internet,
// beyond what netip knows. The ranges for documentation are harmless.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("fec0::/10"),
}

// The IPv6 ranges whose addresses lead to an IPv4 address that they hold.
var (
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

func isPublic(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	switch b := ip.As16(); {
	case nat64.Contains(ip):
		ip = netip.AddrFrom4([4]byte(b[12:]))
	case sixToFour.Contains(ip):
		ip = netip.AddrFrom4([4]byte(b[2:]))
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// checkPublicName judges a host without looking it up: an address by its range, and
// a name by whether it has a meaning outside a local network.
func checkPublicName(host string) error {
	ip, err := netip.ParseAddr(host)
	domain := path.Ext(strings.TrimSuffix(host, "."))
	if err == nil && !isPublic(ip) || err != nil && slices.Contains([]string{"", ".localhost", ".local", ".internal", ".arpa"}, domain) {
		return fmt.Errorf("%w: %s", ErrNotPublic, host)
	}
	return nil
}

// publicAddresses returns a host's addresses if all of them are public. Dialling
// these, and not the name, leaves a second lookup no chance to answer otherwise.
func (t *Transport) publicAddresses(ctx context.Context, host string) ([]string, error) {
	ips, err := t.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, ip := range ips {
		if !isPublic(ip) {
			return nil, fmt.Errorf("%w: %s is at %s", ErrNotPublic, host, ip.Unmap())
		}
		addresses = append(addresses, ip.Unmap().String())
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%s has no address", host)
	}
	return addresses, nil
}

func (t *Transport) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	if t.Resolve != nil {
		return t.Resolve(ctx, host)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}
