package specs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	algorithmEd25519 = "ed25519"
	algorithmRSA     = "rsa"
	algorithmECDSA   = "ecdsa"
	algorithmX25519  = "x25519"

	formatPKCS8     = "pkcs8"
	formatPKCS1     = "pkcs1"
	formatOpenSSH   = "openssh"
	formatAge       = "age"
	formatWireGuard = "wireguard"
	formatSEC1      = "sec1"
	formatJWK       = "jwk"
	formatJWKS      = "jwks"
	formatVAPID     = "vapid"

	minRSABits, defaultRSABits, maxRSABits = 2048, 3072, 8192
)

var (
	keyAlgorithms     = []string{algorithmEd25519, algorithmRSA, algorithmECDSA, algorithmX25519}
	keyFormats        = []string{formatPKCS8, formatPKCS1, formatOpenSSH, formatAge, formatWireGuard, formatSEC1, formatJWK, formatJWKS, formatVAPID}
	signingAlgorithms = []string{algorithmEd25519, algorithmRSA, algorithmECDSA}
	// algorithmsOfFormat holds for both halves of a key pair.
	algorithmsOfFormat = map[string][]string{
		formatPKCS8:     keyAlgorithms,
		formatPKCS1:     {algorithmRSA},
		formatOpenSSH:   signingAlgorithms,
		formatSEC1:      {algorithmECDSA},
		formatJWK:       signingAlgorithms,
		formatJWKS:      signingAlgorithms,
		formatVAPID:     {algorithmECDSA},
		formatAge:       {algorithmX25519},
		formatWireGuard: {algorithmX25519},
	}
	curveSizes = []string{"256", "384", "521"}
)

func privateKeyRules() keyRules {
	return keyRules{
		name: TypePrivateKey, class: classRandom,
		fields:    []string{"algorithm", "size", "format", "from"},
		read:      mapping.readPrivateKey,
		leastSize: keyPairSize,
		sample:    keyPairSample,
		isPEM:     keyPairIsPEM,
	}
}

func publicKeyRules() keyRules {
	return keyRules{
		name: TypePublicKey, class: classDerived, readsPrivateKey: true,
		fields:     []string{"from", "format"},
		read:       mapping.readPublicKey,
		checkInput: scope.checkKeyPairInput,
		leastSize:  keyPairSize,
		sample:     keyPairSample,
		isPEM:      keyPairIsPEM,
	}
}

func keyPairSize(key *Key, _ sizes) int {
	// An age identity has 74 bytes, and PEM has more.
	const vapidBytes, wireGuardBytes, privateKeyBytes = 43, 44, 74
	switch {
	case key.Format == formatVAPID:
		return vapidBytes
	case key.Type != TypePublicKey && key.Format != formatWireGuard:
		return privateKeyBytes
	}
	return wireGuardBytes
}

// keyPairSample knows that a WireGuard key is base64, and that PEM and OpenSSH text is not.
func keyPairSample(key *Key, samples *Samples) Sample {
	format := key.Format
	if format == "" && len(key.Inputs) > 0 {
		format = samples.key(key.Inputs[0]).Format
	}
	switch format {
	case "", formatAge, formatJWK, formatJWKS, formatVAPID:
		return Sample{}
	case formatWireGuard:
		return bytesSample(&Key{Length: 32, Encoding: "base64", Padding: true}, samples)
	}
	return sampleOf("-----BEGIN KEY-----\n")
}

func keyPairIsPEM(key *Key) bool {
	return slices.Contains([]string{formatPKCS8, formatPKCS1, formatSEC1}, key.Format) || key.Format == formatOpenSSH && key.Type != TypePublicKey
}

func (m mapping) readPublicKey() {
	m.readFrom()
	m.key.Format = m.choice("format", "", keyFormats)
}

func (s scope) checkKeyPairInput(u use, input *Key) {
	if input.Type != TypePrivateKey {
		s.errorAt(u.at, `"from" must name a privateKey or external key, and %s has type %s`, u.ref, input.Type)
	} else if err := checkFormatHolds(u.key.Format, input); err != nil {
		s.errorAt(u.at, "%v", err)
	}
}

func (m mapping) readPrivateKey() {
	key := m.key
	key.Format = m.choice("format", formatPKCS8, keyFormats)
	implied := algorithmEd25519
	switch key.Format {
	case formatAge, formatWireGuard:
		implied = algorithmX25519
	case formatSEC1, formatVAPID:
		implied = algorithmECDSA
	case formatJWKS:
		m.errorf(m.get("format"), "the format jwks is for a publicKey: a private key takes jwk")
	}
	key.Algorithm = m.choice("algorithm", implied, keyAlgorithms)
	key.Size = m.keySize()
	m.check(m.place("format"), checkFormatHolds(key.Format, key))
}

// checkFormatHolds passes if either is not known.
func checkFormatHolds(format string, private *Key) error {
	held, algorithm := algorithmsOfFormat[format], private.Algorithm
	if format == formatVAPID && algorithm == algorithmECDSA && private.Size != 256 {
		return errors.New("the format vapid holds only an ecdsa key of size 256")
	}
	if format == "" || algorithm == "" || slices.Contains(held, algorithm) {
		return nil
	}
	return fmt.Errorf("the format %s cannot hold an %s key: it is for algorithm %s", format, algorithm, strings.Join(held, ", "))
}

func (m mapping) keySize() int {
	switch m.key.Algorithm {
	case algorithmRSA:
		size := m.integer("size", defaultRSABits, bounds{minRSABits, maxRSABits})
		if size%8 != 0 {
			m.errorf(m.get("size"), `an RSA key's "size" must be a multiple of 8, such as 2048, 3072 or 4096`)
		}
		return size
	case algorithmECDSA:
		size := m.integer("size", 256, bounds{256, 521})
		if !slices.Contains(curveSizes, fmt.Sprint(size)) {
			m.errorf(m.get("size"), `an ECDSA key's "size" must be one of %s`, strings.Join(curveSizes, ", "))
		}
		return size
	case algorithmEd25519, algorithmX25519:
		if m.has("size") {
			m.errorf(m.get("size"), `an %s key has one size: remove "size", or choose algorithm rsa or ecdsa`, m.key.Algorithm)
		}
	}
	return 0
}
