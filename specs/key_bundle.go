package specs

func trustBundleRules() keyRules {
	return keyRules{
		name: TypeTrustBundle, class: classDerived, mayHoldCertificates: true,
		fields:     []string{"from"},
		read:       mapping.readFrom,
		checkInput: scope.checkTrustBundleInput,
		leastSize:  certificateSize,
		sample:     always(certificateStart),
		isPEM:      func(*Key) bool { return true },
	}
}

func (s scope) checkTrustBundleInput(u use, input *Key) {
	if input.Type != TypeCertificate && input.Type != TypeLiteral {
		s.errorAt(u.at, `"from" must lead to a certificate, external or literal key, and %s has type %s`, u.ref, input.Type)
	}
}
