package value

import (
	"context"
	"crypto/sha256"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"strings"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// keystore is what a PKCS#12 file holds.
type keystore struct {
	certificates chain
	// key is nil for a trust store.
	key      *privateKey
	password string
}

// deriveKeystore keeps any file that opens with the password and holds the same things. It cannot
// compare files, because each has random salts.
func (m *Maker) deriveKeystore(ctx context.Context, d derivation) (Derived, error) {
	inputs := keystoreInputs(d)
	if kept := fingerprinted(d.have.Value, inputs); !d.have.Value.Empty() && kept.Fingerprint == d.have.Fingerprint {
		return kept, nil
	}
	store, err := readKeystoreInputs(d)
	if err != nil {
		return Derived{}, err
	}
	switch same, err := slowly(ctx, m.gate, 0, func() (bool, error) { return store.isIn(d.have.Value.Bytes()), nil }); {
	case err != nil:
		return Derived{}, err
	case same:
		return fingerprinted(d.have.Value, inputs), nil
	case m.dryRun:
		return derivedPlaceholder(d, keyStandIn(d.key)), nil
	}
	file, err := slowly(ctx, m.gate, 0, store.encode)
	if err != nil {
		return Derived{}, err
	}
	return fingerprinted(state.TextValue(file), inputs), nil
}

func (*Maker) rehearseKeystore(d derivation) (string, error) {
	_, err := keystorePassword(d)
	return keyStandIn(d.key), err
}

// keystoreInputs sums up all that goes into the file, each in its role.
func keystoreInputs(d derivation) state.Value {
	inputs := []state.Value{d.from().Value, d.input(d.key.Keystore.Password).Value}
	if ref := d.key.Keystore.Key; ref != nil {
		inputs = append(inputs, d.input(*ref).Value)
	}
	var sums []byte
	for _, v := range inputs {
		sum := sha256.Sum256(v.Bytes())
		sums = append(sums, sum[:]...)
	}
	return state.NewValue(sums)
}

func keystorePassword(d derivation) (string, error) {
	ref := d.key.Keystore.Password
	password := standIn(d.input(ref).Value).Reveal()
	if strings.ContainsFunc(password, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", fmt.Errorf("%s has a line break or another character that is not printable ASCII, and Java opens no keystore with such a password", ref)
	}
	return password, nil
}

func readKeystoreInputs(d derivation) (store keystore, err error) {
	if store.password, err = keystorePassword(d); err != nil {
		return keystore{}, err
	}
	if store.certificates, err = readChain(d.from().Value.Reveal()); err != nil {
		return keystore{}, fmt.Errorf("%s %w", d.key.Inputs[0], err)
	}
	ref := d.key.Keystore.Key
	if ref == nil {
		return store, nil
	}
	key, err := d.signingKey(*ref)
	if err != nil {
		return keystore{}, err
	}
	if key, err = key.checked(); err != nil {
		return keystore{}, fmt.Errorf("%s %w", ref, err)
	}
	if !key.public.Equal(store.certificates[0].PublicKey) {
		return keystore{}, fmt.Errorf("%s is not the private key of the certificate %s", ref, d.key.Inputs[0])
	}
	store.key = &key
	return store, nil
}

// encode uses AES-256 and SHA-256, which OpenSSL 1.1.1 and Java 12 read.
func (s keystore) encode() (string, error) {
	if s.key != nil {
		file, err := pkcs12.Modern2023.Encode(s.key.private, s.certificates[0], s.certificates[1:], s.password)
		return string(file), err
	}
	var entries []pkcs12.TrustStoreEntry
	for _, root := range s.certificates {
		// Java keeps one entry for each name, and a root and its successor have one subject.
		sum := sha256.Sum256(root.Raw)
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: root, FriendlyName: fmt.Sprintf("ca-%x", sum[:8])})
	}
	file, err := pkcs12.Modern2023.EncodeTrustStoreEntries(entries, s.password)
	return string(file), err
}

func (s keystore) isIn(file []byte) bool {
	if !opensQuickly(file) {
		return false
	}
	if s.key == nil {
		roots, err := pkcs12.DecodeTrustStore(file, s.password)
		return err == nil && s.certificates.equal(roots)
	}
	private, own, rest, err := pkcs12.DecodeChain(file, s.password)
	if err != nil {
		return false
	}
	key, err := wholeKey(private, formatPKCS8)
	return err == nil && key.public.Equal(s.key.public) && s.certificates.equal(append(chain{own}, rest...))
}

// opensQuickly is false for a file from elsewhere whose password could take minutes to check.
func opensQuickly(file []byte) bool {
	var pfx struct {
		Version  int
		Contents asn1.RawValue
		MAC      struct {
			Digest struct {
				Algorithm pkix.AlgorithmIdentifier
				Sum       []byte
			}
			Salt   []byte
			Rounds int `asn1:"optional,default:1"`
		}
	}
	_, err := asn1.Unmarshal(file, &pfx)
	// An algorithm with parameters has its rounds among those.
	return err == nil && pfx.MAC.Rounds <= maxRounds && len(pfx.MAC.Digest.Algorithm.Parameters.Bytes) == 0
}
