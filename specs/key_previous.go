package specs

func previousRules() keyRules {
	return keyRules{
		name: TypePrevious, class: classDerived, mayBeJSON: true, mayHoldCertificates: true,
		fields:     []string{"from"},
		read:       mapping.readFrom,
		checkInput: scope.checkPreviousInput,
		leastSize:  previousSize,
		sample:     func(key *Key, samples *Samples) Sample { return samples.Of(key.Inputs[0]) },
	}
}

func (s scope) checkPreviousInput(u use, input *Key) {
	if !input.Type.Random() && input.Type != TypeAccount {
		s.errorAt(u.at, `"from" must name a random, external or account key, and %s has type %s`, u.ref, input.Type)
	}
}

func previousSize(key *Key, least sizes) int {
	if len(key.Inputs) != 1 {
		return 1
	}
	return least[key.Inputs[0]]
}
