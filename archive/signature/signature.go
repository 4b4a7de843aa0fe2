// Package signature signs files with OpenSSH keys and checks such signatures, as
// "ssh-keygen -Y sign" and "ssh-keygen -Y verify" do in the namespace "file".
package signature

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const namespace = "file"

// Key is a private key.
type Key struct{ signer ssh.Signer }

// ParseKey reads a private key's file. It calls passphrase only if the key is encrypted.
func ParseKey(text []byte, passphrase func() ([]byte, error)) (*Key, error) {
	if _, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		return nil, errors.New("it is a public key; name the private one, whose name lacks .pub")
	}
	text = withoutBOM(text)
	signer, err := ssh.ParsePrivateKey(text)
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
		var typed []byte
		if typed, err = passphrase(); err != nil {
			return nil, err
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase(text, typed)
	}
	if err != nil {
		return nil, fmt.Errorf("it cannot be read as an OpenSSH private key: %w", err)
	}
	return &Key{signer}, nil
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// Fingerprint returns that of the public key, as "ssh-keygen -l" prints it.
func (k *Key) Fingerprint() string { return ssh.FingerprintSHA256(k.signer.PublicKey()) }

// Sign returns the content of the .sig file for a message.
func (k *Key) Sign(message []byte) ([]byte, error) {
	signature, err := sshsig.Sign(bytes.NewReader(message), k.signer, sshsig.HashSHA512, namespace)
	if err != nil {
		return nil, err
	}
	return sshsig.Armor(signature), nil
}

// Check returns an error unless armored is a signature of the message by one of the signers.
func (s Signers) Check(message, armored []byte) error {
	signature, err := sshsig.Unarmor(armored)
	if err != nil {
		return fmt.Errorf("the signature cannot be read: %w", err)
	}
	if !s.allows(signature.PublicKey) {
		return fmt.Errorf("it was signed with the key %s, which is not among the allowed signers", ssh.FingerprintSHA256(signature.PublicKey))
	}
	if err := sshsig.Verify(bytes.NewReader(message), signature, signature.PublicKey, signature.HashAlgorithm, namespace); err != nil {
		return fmt.Errorf("the signature does not match: %w", err)
	}
	return nil
}
