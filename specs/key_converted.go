package specs

import "slices"

// convertibleFormats leaves out those of x25519 keys, which each serve one program.
var convertibleFormats = []string{formatPKCS8, formatPKCS1, formatSEC1, formatOpenSSH, formatJWK, formatVAPID}

func convertedKeyRules() keyRules {
	return keyRules{
		name: TypeConvertedKey, class: classDerived, mayBeJSON: true,
		fields:     []string{"from", "format"},
		read:       mapping.readConvertedKey,
		checkInput: scope.checkConvertedInput,
		leastSize:  keyPairSize,
		sample:     keyPairSample,
		isPEM:      keyPairIsPEM,
	}
}

func (m mapping) readConvertedKey() {
	m.readFrom()
	if m.key.Format = m.choice("format", formatPKCS8, keyFormats); m.key.Format != "" && !slices.Contains(convertibleFormats, m.key.Format) {
		m.errorf(m.get("format"), "no private key is converted to the format %s", m.key.Format)
		m.key.Format = ""
	}
}

func (s scope) checkConvertedInput(u use, input *Key) {
	if input.Algorithm == algorithmX25519 {
		s.errorAt(u.at, "%s is an x25519 key, and only ecdsa, rsa and ed25519 keys are converted", u.ref)
		return
	}
	s.checkKeyPairInput(u, input)
}
