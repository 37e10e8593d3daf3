package specs

// Keystore is what a spec says of a PKCS#12 file. Its certificates are the first of its key's Inputs.
type Keystore struct {
	// Key is the certificate's private key. It is nil for a trust store, which is made from a trust bundle.
	Key      *Ref
	Password Ref
}

func keystoreRules() keyRules {
	const leastBytes = 512
	return keyRules{
		name: TypeKeystore, class: classDerived,
		fields:     []string{"from", "passwordFrom"},
		read:       mapping.readKeystore,
		checkInput: scope.checkKeystoreInput,
		leastSize:  func(*Key, sizes) int { return leastBytes },
		sample:     always("0\x82\x04\x00"),
	}
}

func (m mapping) readKeystore() {
	m.key.Keystore = &Keystore{}
	m.require(keyFields, "from", "passwordFrom")
	if ref, ok := m.referenceFor("from", asKeystoreContent); ok {
		m.key.addInput(ref)
	}
	if ref, ok := m.referenceFor("passwordFrom", asKeystorePassword); ok {
		m.key.Keystore.Password = ref
		m.key.addInput(ref)
	}
}

// impliedKeystoreKey finds the private key that goes into a keystore with its certificate.
func (s scope) impliedKeystoreKey(u use) (Ref, bool) {
	from := s.declaredKey(u.ref)
	if from == nil || from.Type == "" || from.Type == TypeTrustBundle {
		return Ref{}, false
	}
	if from.Type != TypeCertificate && from.Type != TypeExternal && from.Type != TypeLiteral {
		s.errorAt(u.at, `"from" must name a certificate, trustBundle, external or literal key, and %s has type %s`, u.ref, from.Type)
		return Ref{}, false
	}
	ref, ok := s.privateKeyOf(u.ref)
	if !ok && from.Type != TypeCertificate {
		s.errorAt(u.at, `the private key of %s is not known: declare it as NAME.key beside NAME.crt, or for a trust store name a trustBundle`, u.ref)
	}
	return ref, ok
}

func (s scope) checkKeystoreInput(u use, input *Key) {
	isPEM := input.Type.rules().isPEM
	if u.purpose == asKeystorePassword && (input.Encoding == encodingRaw || input.Type == TypeKeystore || isPEM != nil && isPEM(input)) {
		s.errorAt(u.at, `"passwordFrom" must name one line of text, such as a password, and %s is not`, u.ref)
	}
}
