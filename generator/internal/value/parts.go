package value

import (
	"encoding/json"
	"encoding/pem"
	"net/url"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// Parts finds many values inside others at once, as [Embeds] finds one. The work is
// linear in the size of what is searched. Each value has a label. The zero Parts is empty.
type Parts[Label comparable] struct {
	byMiddle map[string][]part[Label]
}

type part[Label comparable] struct {
	text  string
	label Label
	// offset is where in the text its index entry starts.
	offset int
}

// Add passes over a value that is short enough to be in another by chance.
func (p *Parts[Label]) Add(v state.Value, label Label) {
	if v.Len() < minEmbedded {
		return
	}
	if p.byMiddle == nil {
		p.byMiddle = map[string][]part[Label]{}
	}
	// Values of one kind may start and end alike, as keys in PEM do, so each is filed by its middle.
	offset := (v.Len() - minEmbedded) / 2
	middle := v.Reveal()[offset : offset+minEmbedded]
	p.byMiddle[middle] = append(p.byMiddle[middle], part[Label]{v.Reveal(), label, offset})
}

// In returns, once each, the labels of the values that whole has in it, be it escaped or inside a PEM block.
func (p *Parts[Label]) In(whole state.Value) []Label {
	var found []Label
	seen := map[Label]bool{}
	texts := []string{whole.Reveal()}
	if unescaped, err := url.PathUnescape(whole.Reveal()); err == nil && unescaped != whole.Reveal() {
		texts = append(texts, unescaped)
	}
	for block, rest := pem.Decode([]byte(whole.Reveal())); block != nil; block, rest = pem.Decode(rest) {
		texts = append(texts, string(block.Bytes))
	}
	for _, text := range texts {
		for i := 0; len(p.byMiddle) > 0 && i+minEmbedded <= len(text); i++ {
			for _, part := range p.byMiddle[text[i:i+minEmbedded]] {
				if !seen[part.label] && i >= part.offset && strings.HasPrefix(text[i-part.offset:], part.text) {
					found, seen[part.label] = append(found, part.label), true
				}
			}
		}
	}
	return found
}

// PublicHalves returns the public half of a private key in each form in which a certificate or a public key would contain it.
func PublicHalves(key state.Value, format string) []state.Value {
	private, err := readPrivateKey(key.Reveal(), format)
	if err != nil {
		return nil
	}
	var halves []state.Value
	for _, format := range []string{formatPKCS1, formatPKCS8, formatOpenSSH, formatAge, formatWireGuard, formatVAPID, formatJWK} {
		text, err := encodePublicKey(private, format)
		if err != nil {
			continue
		}
		// Of a JWK, only the number is the same whoever wrote it.
		var jwk struct{ N, X string }
		if block, _ := pem.Decode([]byte(text)); block != nil {
			text = string(block.Bytes)
		} else if json.Unmarshal([]byte(text), &jwk) == nil {
			text = jwk.N + jwk.X
		}
		halves = append(halves, state.TextValue(text))
	}
	return halves
}
