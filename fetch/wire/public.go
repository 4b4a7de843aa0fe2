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

	"code.dny.dev/ssrf"
)

// ErrNotPublic is the cause when a request that is PublicOnly is refused.
var ErrNotPublic = errors.New("not a public address")

// ResolveFunc returns a host name's addresses.
type ResolveFunc func(ctx context.Context, host string) ([]netip.Addr, error)

// guardian knows the ranges that IANA keeps off the internet. Those for documentation are harmless.
var guardian = ssrf.New(ssrf.WithAllowedV4Prefixes(
	netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("203.0.113.0/24"),
), ssrf.WithAllowedV6Prefixes(netip.MustParsePrefix("2001:db8::/32")))

func isPublic(ip netip.Addr) bool {
	if ssrf.IPv6NAT64Prefix.Contains(ip) { // it leads to the IPv4 address that it holds
		ip, _ = netip.AddrFromSlice(ip.AsSlice()[12:])
	}
	return guardian.SafeAddr(ip.Unmap()) == nil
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
