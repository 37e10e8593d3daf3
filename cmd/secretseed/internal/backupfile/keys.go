package backupfile

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

const maxKeyFileBytes = 1 << 20

// Recipients parses public keys, and files with one on each line, as age's -r and -R do.
func Recipients(keys, files []string) ([]age.Recipient, error) {
	var recipients []age.Recipient
	for i, key := range keys {
		recipient, err := parseRecipient(strings.TrimSpace(key))
		if err != nil {
			return nil, fmt.Errorf("recipient %d: %w", i+1, err)
		}
		recipients = append(recipients, recipient)
	}
	for _, path := range files {
		listed, err := readRecipients(path)
		if err != nil {
			return nil, err
		}
		recipients = append(recipients, listed...)
	}
	// age has rules on which kinds of recipient may share a file.
	if _, err := age.Encrypt(io.Discard, recipients...); err != nil {
		return nil, err
	}
	return recipients, nil
}

func readRecipients(path string) ([]age.Recipient, error) {
	text, err := readKeyFile(path)
	if err != nil {
		return nil, err
	}
	var recipients []age.Recipient
	for i, line := range strings.Split(string(text), "\n") {
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		recipient, err := parseRecipient(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		recipients = append(recipients, recipient)
	}
	if len(recipients) == 0 {
		return nil, fmt.Errorf("%s lists no recipient", path)
	}
	return recipients, nil
}

// parseRecipient drops the libraries' errors, which quote what may be a private key.
func parseRecipient(key string) (age.Recipient, error) {
	if isPrivateKey(key) {
		return nil, errors.New("this is a private key: give its public key (age-keygen -y KEYFILE, or the .pub file)")
	}
	if strings.ContainsAny(key, "\r\n") {
		return nil, errors.New("this is more than one line: give several keys in a recipients file")
	}
	if recipient, err := agessh.ParseRecipient(key); err == nil {
		return recipient, nil
	}
	if recipients, err := age.ParseRecipients(strings.NewReader(key)); err == nil {
		return recipients[0], nil
	}
	return nil, errors.New("not a public key that starts with age1, ssh-ed25519 or ssh-rsa (age plugins are not supported)")
}

// Passphrase asks for the passphrase of the key file at path.
type Passphrase func(path string) ([]byte, error)

// Identities reads age identity files and SSH private keys.
func Identities(files []string, passphrase Passphrase) ([]age.Identity, error) {
	var identities []age.Identity
	for _, path := range files {
		text, err := readKeyFile(path)
		if err != nil {
			return nil, err
		}
		listed, err := parseIdentities(text, func() ([]byte, error) { return passphrase(path) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		identities = append(identities, listed...)
	}
	return identities, nil
}

func parseIdentities(text []byte, passphrase func() ([]byte, error)) ([]age.Identity, error) {
	if identities, err := age.ParseIdentities(bytes.NewReader(text)); err == nil {
		return identities, nil
	}
	if _, err := unwrap(text); err == nil {
		return nil, errors.New("not an age identity file, but itself encrypted with age: if it holds an identity, give --identity <(age -d KEYFILE)")
	}
	identity, err := agessh.ParseIdentity(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return unlock(text, passphrase)
	}
	if err != nil {
		return nil, errors.New("not an age identity file (AGE-SECRET-KEY-...) or an SSH private key of type ed25519 or rsa")
	}
	return []age.Identity{identity}, nil
}

func unlock(text []byte, passphrase func() ([]byte, error)) ([]age.Identity, error) {
	phrase, err := passphrase()
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParseRawPrivateKeyWithPassphrase(text, phrase)
	if err != nil {
		return nil, errors.New("the passphrase is wrong")
	}
	var identity age.Identity
	switch key := key.(type) {
	case *ed25519.PrivateKey:
		identity, err = agessh.NewEd25519Identity(*key)
	case *rsa.PrivateKey:
		identity, err = agessh.NewRSAIdentity(key)
	default:
		err = errors.New("an SSH key must be of type ed25519 or rsa")
	}
	if err != nil {
		return nil, err
	}
	return []age.Identity{identity}, nil
}

func readKeyFile(path string) ([]byte, error) {
	if isPrivateKey(path) {
		return nil, errors.New("a private key was given where the name of a file belongs")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxKeyFileBytes+1))
	if len(text) > maxKeyFileBytes {
		return nil, fmt.Errorf("%s is over 1 MiB, too large for a file of keys", path)
	}
	decoded := yamldoc.Decode(text)
	if decoded.Damaged {
		return nil, fmt.Errorf("%s starts as UTF-16, and is damaged or cut short", path)
	}
	return trimLines(decoded.Text), err
}

// trimLines takes away the spaces that pasting leaves around lines. They mean nothing in a key or in armor.
func trimLines(text []byte) []byte {
	trimmed := make([]byte, 0, len(text)+1)
	for line := range bytes.Lines(text) {
		trimmed = append(append(trimmed, bytes.TrimSpace(line)...), '\n')
	}
	return trimmed
}

func isPrivateKey(text string) bool {
	return strings.Contains(text, "AGE-SECRET-KEY-") || strings.Contains(text, "PRIVATE KEY")
}
