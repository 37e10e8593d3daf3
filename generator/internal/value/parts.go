package value

import (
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

// In returns, once each, the labels of the values that whole has in it.
func (p *Parts[Label]) In(whole state.Value) []Label {
	var found []Label
	seen := map[Label]bool{}
	texts := []string{whole.Reveal()}
	if unescaped, err := url.PathUnescape(whole.Reveal()); err == nil && unescaped != whole.Reveal() {
		texts = append(texts, unescaped)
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
