package value

import (
	"crypto"
	"crypto/ecdh"
	"crypto/ed25519"
	"encoding/base32"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"slices"
	"strings"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"
)

// The types of PEM block that hold a private key.
const (
	blockPKCS8     = "PRIVATE KEY"
	blockPKCS1     = "RSA PRIVATE KEY"
	blockSEC1      = "EC PRIVATE KEY"
	blockOpenSSH   = "OPENSSH PRIVATE KEY"
	blockEncrypted = "ENCRYPTED PRIVATE KEY"
)

var blockFormats = map[string]string{
	blockPKCS8:   formatPKCS8,
	blockPKCS1:   formatPKCS1,
	blockSEC1:    formatSEC1,
	blockOpenSSH: formatOpenSSH,
}

// These follow the name of what was read. They replace the parsers' own errors,
// some of which quote their input.
var (
	errNotAKey    = errors.New("is not a private key in a known format (pkcs8, pkcs1, sec1, openssh, jwk, age, or wireguard or vapid where the spec names it)")
	errEncrypted  = errors.New("is a private key with a passphrase; supply it without one")
	errManyKeys   = errors.New("holds more than one age key")
	errCannotSign = errors.New("is a kind of key that cannot sign; use an ecdsa, rsa or ed25519 key")
)

// privateKey is what is known of a private key that was read.
type privateKey struct {
	public publicKey
	// private is nil for an age or a WireGuard key, and while unchecked is set.
	private crypto.PrivateKey
	format  string
	// id is the "kid" of a JWK.
	id string
	// unchecked is the block of an RSA key, of which only the public part was read.
	unchecked *pem.Block
}

// publicKey is what every public key of the standard library has.
type publicKey interface {
	Equal(crypto.PublicKey) bool
}

// readPrivateKey reads a key in any common format. A WireGuard or VAPID key looks like
// any 32 bytes in base64, so the caller must name the formats that it expects.
func readPrivateKey(text string, expected ...string) (privateKey, error) {
	if key, err := recentPEMKey(text); !errors.Is(err, errNoPrivateBlock) {
		return key, err
	}
	if strings.Contains(text, "AGE-SECRET-KEY-1") {
		return readAgeIdentity(text)
	}
	if looksLikeJWK(text) {
		return readJWK(text)
	}
	if slices.Contains(expected, formatVAPID) {
		return readVAPIDKey(text)
	}
	if slices.Contains(expected, formatWireGuard) {
		return readWireGuardKey(text)
	}
	return privateKey{}, errNotAKey
}

// findPrivateBlock skips the certificates and curve parameters that often come first.
func findPrivateBlock(text string) *pem.Block {
	block, rest := pem.Decode([]byte(text))
	for block != nil && !strings.HasSuffix(block.Type, blockPKCS8) {
		block, rest = pem.Decode(rest)
	}
	return block
}

var (
	recentPEMKey      = remembering(readPEMKey)
	errNoPrivateBlock = errors.New("holds no private key in PEM")
)

func readPEMKey(text string) (privateKey, error) {
	block := findPrivateBlock(text)
	if block == nil {
		return privateKey{}, errNoPrivateBlock
	}
	if block.Type == blockEncrypted || strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED") {
		return privateKey{}, errEncrypted
	}
	format, known := blockFormats[block.Type]
	if !known {
		return privateKey{}, errNotAKey
	}
	if public := peekRSA(block); public != nil {
		return privateKey{public: public, format: format, unchecked: block}, nil
	}
	return parseBlock(block)
}

// parseBlock checks the whole key.
func parseBlock(block *pem.Block) (privateKey, error) {
	parsed, err := ssh.ParseRawPrivateKey(pem.EncodeToMemory(block))
	if missing := new(ssh.PassphraseMissingError); errors.As(err, &missing) {
		return privateKey{}, errEncrypted
	}
	if err != nil {
		return privateKey{}, errNotAKey
	}
	if pointer, ok := parsed.(*ed25519.PrivateKey); ok {
		parsed = *pointer
	}
	return wholeKey(parsed, blockFormats[block.Type])
}

func wholeKey(parsed crypto.PrivateKey, format string) (privateKey, error) {
	private, ok := parsed.(interface{ Public() crypto.PublicKey })
	if !ok {
		return privateKey{}, errNotAKey
	}
	public, ok := private.Public().(publicKey)
	if !ok {
		return privateKey{}, errNotAKey
	}
	return privateKey{public: public, private: parsed, format: format}, nil
}

// checked returns the key after the slow checks that reading left out.
func (k privateKey) checked() (privateKey, error) {
	if k.unchecked == nil {
		return k, nil
	}
	if _, bits := describe(k.public); bits > maxRSABits {
		return privateKey{}, errNotAKey
	}
	whole, err := parseBlock(k.unchecked)
	if err == nil && !whole.public.Equal(k.public) {
		return privateKey{}, errNotAKey
	}
	return whole, err
}

func (k privateKey) validate() error {
	_, err := k.checked()
	return err
}

func (k privateKey) signer() (crypto.Signer, error) {
	whole, err := k.checked()
	if err != nil {
		return nil, err
	}
	signer, ok := whole.private.(crypto.Signer)
	if !ok {
		return nil, errCannotSign
	}
	return signer, nil
}

// readAgeIdentity takes a bare key, or the file with comments that age-keygen writes.
func readAgeIdentity(text string) (privateKey, error) {
	identities, err := age.ParseIdentities(strings.NewReader(strings.TrimSpace(text)))
	if err != nil {
		return privateKey{}, errNotAKey
	}
	if len(identities) > 1 {
		return privateKey{}, errManyKeys
	}
	identity, ok := identities[0].(*age.X25519Identity)
	if !ok {
		return privateKey{}, errNotAKey
	}
	public, err := agePoint(identity.Recipient())
	if err != nil {
		return privateKey{}, errNotAKey
	}
	return privateKey{public: public, format: formatAge}, nil
}

var bech32Data = base32.NewEncoding("qpzry9x8gf2tvdw0s3jn54khce6mua7l").WithPadding(base32.NoPadding)

// agePoint returns the key inside a recipient, which age shows only as Bech32
// text: "age1", the key in base 32, and a checksum.
func agePoint(recipient *age.X25519Recipient) (*ecdh.PublicKey, error) {
	data := strings.TrimPrefix(recipient.String(), "age1")
	point, err := bech32Data.DecodeString(data[:bech32Data.EncodedLen(x25519Size)])
	if err != nil {
		return nil, err
	}
	return ecdh.X25519().NewPublicKey(point)
}

func readWireGuardKey(text string) (privateKey, error) {
	scalar, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		return privateKey{}, errNotAKey
	}
	private, err := ecdh.X25519().NewPrivateKey(scalar)
	if err != nil {
		return privateKey{}, errNotAKey
	}
	return privateKey{public: private.PublicKey(), format: formatWireGuard}, nil
}
