package value

import (
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/state"
)

func TestPartsFindsWhatEmbedsFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// So few letters make near misses, and values that share their middles.
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "aaaaaab/"[random.IntN(8)]
		}
		return string(letters)
	}
	found := 0
	for range 500 {
		var parts Parts[int]
		values := make([]state.Value, 20)
		for i := range values {
			values[i] = state.TextValue(word(5 + random.IntN(12)))
			parts.Add(values[i], i)
		}
		whole := state.TextValue(word(random.IntN(9)) + url.PathEscape(values[0].Reveal()) + values[1].Reveal() + word(random.IntN(9)))
		got := parts.In(whole)
		for i, v := range values {
			if slices.Contains(got, i) != Embeds(whole, v) {
				t.Fatalf("%q in %q: found %v", v.Reveal(), whole.Reveal(), got)
			}
		}
		found += len(got)
	}
	if found < 500 {
		t.Errorf("only %d values were found, so little was compared", found)
	}
}
