package value

import (
	"hash/maphash"
	"sync/atomic"
)

// remembering returns parse with a memory of a few recent results, which callers share and must not change.
// A pass reads each certificate and key several times in a row, and an issuer's for each of its leaves.
func remembering[T any](parse func(text string) (T, error)) func(string) (T, error) {
	type parsed struct {
		text   string
		result T
		err    error
	}
	var slots [64]atomic.Pointer[parsed]
	seed := maphash.MakeSeed()
	return func(text string) (T, error) {
		slot := &slots[maphash.String(seed, text)%uint64(len(slots))]
		known := slot.Load()
		if known == nil || known.text != text {
			known = &parsed{text: text}
			known.result, known.err = parse(text)
			slot.Store(known)
		}
		return known.result, known.err
	}
}
