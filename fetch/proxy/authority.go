package proxy

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	lru "github.com/hashicorp/golang-lru/v2"
)

// The files of an authority's folder.
const (
	certificateName = "ca.pem"
	keyName         = "ca-key.pem" // with the certificate too
)

// Authority is a certificate authority that vouches for any host. It is safe for concurrent use.
type Authority struct {
	// Path is the file that holds its certificate, or "" if it lives in memory only.
	Path string

	own     tls.Certificate
	hostKey *ecdsa.PrivateKey // shared by all the certificates that it issues
	issued  *lru.Cache[string, *tls.Certificate]
}

// NewAuthority returns an authority that lives in memory only.
func NewAuthority() (*Authority, error) {
	pair, err := newPair()
	if err != nil {
		return nil, err
	}
	return parseAuthority(pair)
}

// OpenAuthority returns the authority that is kept in a folder, and makes it if need be.
// Its key is readable by the owner alone.
func OpenAuthority(dir string) (*Authority, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "ca.lock")) // two proxies that start together must agree
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	keyPath := filepath.Join(dir, keyName)
	pair, err := os.ReadFile(keyPath)
	if errors.Is(err, fs.ErrNotExist) {
		if pair, err = newPair(); err == nil {
			err = os.WriteFile(keyPath, pair, 0o600)
		}
	}
	if err == nil {
		err = os.Chmod(keyPath, 0o600) // a copy may have loosened it
	}
	if err != nil {
		return nil, err
	}
	a, err := parseAuthority(pair)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; delete it to get a new authority", keyPath, err)
	}
	a.Path = filepath.Join(dir, certificateName)
	if old, _ := os.ReadFile(a.Path); !bytes.Equal(old, a.PEM()) {
		err = os.WriteFile(a.Path, a.PEM(), 0o644)
	}
	return a, err
}

// newPair returns a new authority's key and certificate, as PEM.
func newPair() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "sitewarc recording proxy " + rand.Text()[:8], Organization: []string{"sitewarc"}},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	return append(encodePEM("PRIVATE KEY", encodedKey), encodePEM("CERTIFICATE", certificate)...), err
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func parseAuthority(pair []byte) (*Authority, error) {
	own, err := tls.X509KeyPair(pair, pair)
	if err != nil {
		return nil, err
	}
	if time.Now().After(own.Leaf.NotAfter) {
		return nil, errors.New("it has expired")
	}
	hostKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	issued, _ := lru.New[string, *tls.Certificate](1024) // it fails only for a size of 0
	return &Authority{own: own, hostKey: hostKey, issued: issued}, err
}

// PEM returns the certificate that clients are to trust.
func (a *Authority) PEM() []byte { return encodePEM("CERTIFICATE", a.own.Leaf.Raw) }

// KeyHash returns the hash of its public key, by which Chromium can be told to trust it.
func (a *Authority) KeyHash() string {
	sum := sha256.Sum256(a.own.Leaf.RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (a *Authority) certificate(host string) (*tls.Certificate, error) {
	if known, ok := a.issued.Get(host); ok {
		return known, nil
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"sitewarc"}},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.own.Leaf, &a.hostKey.PublicKey, a.own.PrivateKey)
	if err != nil {
		return nil, err
	}
	// Chromium looks for the trusted key among the certificates that it is sent.
	certificate := &tls.Certificate{Certificate: [][]byte{der, a.own.Leaf.Raw}, PrivateKey: a.hostKey}
	a.issued.Add(host, certificate)
	return certificate, nil
}
