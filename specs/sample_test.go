package specs

import "testing"

func TestEveryTypeOfKeyHasAReaderAndASample(t *testing.T) {
	for name, rules := range rulesOfType {
		if rules.read == nil || rules.sample == nil {
			t.Errorf("the rules of %s lack read or sample", name)
		}
	}
}

func TestASampleHasTheShapeMostLikelyToFail(t *testing.T) {
	const inputs = `{key: p, length: 12, symbols: "%", prefix: x}, {key: private, type: privateKey, format: wireguard}, {key: outside, type: external}`
	for fields, want := range map[string]Sample{
		`type: previous, from: p`:                  sampleOf("xa%a%A1a%A1a%"),
		`template: "{{ .p }}@"`:                    sampleOf("xa%a%A1a%A1a%@"),
		`type: bytes, length: 8`:                   sampleOf("+/+/+/+/+/8="),
		`type: bytes, length: 8, encoding: hex`:    sampleOf("fbffbffbffbffbff"),
		`type: publicKey, from: private`:           sampleOf("+/+/+/+/+/+/+/+/+/+/+/+/+/+/+/+/+/+/+/+/+/8="),
		`type: publicKey, from: outside`:           {},
		`type: hash, from: p`:                      sampleOf("$hash$"),
		`type: hash, from: p, algorithm: rabbitmq`: {},
	} {
		spec := mustLoad(t, `[{name: s, data: [`+inputs+`, {key: k, `+fields+`}]}]`)
		if got := NewSamples(spec).Of(Ref{"s", "k"}); got != want {
			t.Errorf("%s: got %+v", fields, got)
		}
	}
}
