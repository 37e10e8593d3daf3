package specs

func templateRules() keyRules {
	return keyRules{
		name: TypeTemplate, class: classDerived, mayBeJSON: true, mayHoldCertificates: true,
		fields:     []string{"template"},
		read:       mapping.readTemplate,
		checkInput: scope.checkTemplateInput,
		leastSize:  templateSize,
		sample:     templateSample,
	}
}

func (m mapping) readTemplate() {
	m.require(keyFields, "template")
	if m.key.Template = m.template("template"); m.key.Template != nil {
		m.key.Inputs = m.key.Template.refs
	}
}

func templateSize(key *Key, least sizes) int {
	if key.Template == nil {
		return 1
	}
	return least.ofAll(key.Template.parts)
}

func templateSample(key *Key, samples *Samples) Sample {
	text, err := key.Template.Render(func(ref Ref) []byte { return []byte(samples.Of(ref).Text) }, nil)
	return Sample{Text: string(text), Known: err == nil}
}
