package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
)

var errOldTLS = errors.New("the server has only TLS 1.0 or 1.1")

// NeedsInsecure reports whether err is a handshake that was refused for the server's
// certificate or age, and that InsecureSkipVerify may let through.
func NeedsInsecure(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	return unverified || errors.Is(err, errOldTLS)
}

// secure starts TLS on c if u's scheme asks for it, and closes c on failure.
func (t *Transport) secure(ctx context.Context, c net.Conn, u *url.URL, protocol string) (net.Conn, error) {
	if u.Scheme != "https" {
		return c, nil
	}
	config := cmp.Or(t.TLS, &tls.Config{}).Clone()
	config.ServerName = u.Hostname()
	config.NextProtos = []string{protocol}
	config.Renegotiation = tls.RenegotiateFreelyAsClient // as old IIS and Apache ask for
	config.CipherSuites = cipherSuites(config.InsecureSkipVerify)
	if config.InsecureSkipVerify {
		config.MinVersion = tls.VersionTLS10
	}
	secured := tls.Client(c, config)
	err := secured.HandshakeContext(ctx)
	if err == nil {
		return secured, nil
	}
	_ = c.Close()
	// crypto/tls has no error values for these.
	old := isAlert(err, "protocol version not supported") || strings.Contains(err.Error(), "unsupported protocol version")
	if old && !config.InsecureSkipVerify {
		return nil, fmt.Errorf("%w: %w", errOldTLS, err)
	}
	return nil, err
}

// cipherSuites adds AES with RSA key exchange, which browsers still take, to Go's
// defaults. crypto/tls offers the better suites first, whatever the order here.
func cipherSuites(broken bool) []uint16 {
	var ids []uint16
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if broken || !suite.Insecure || strings.Contains(suite.Name, "_AES_") {
			ids = append(ids, suite.ID)
		}
	}
	return ids
}

// isAlert reports whether the server ended a handshake with the named alert.
func isAlert(err error, name string) bool {
	remote, ok := errors.AsType[*net.OpError](err)
	return ok && remote.Op == "remote error" && remote.Err.Error() == "tls: "+name
}
