package value

import (
	"bytes"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// Certifies reports whether the first of the certificates is for that private key.
func Certifies(certificates, key state.Value) bool {
	read, _ := readChain(certificates.Reveal())
	if len(read) == 0 {
		return false
	}
	private, err := readPrivateKey(key.Reveal())
	return err == nil && private.public.Equal(read[0].PublicKey)
}

// Supersedes reports whether last is self-signed, and next is another certificate for the same key.
func Supersedes(next, last state.Value) bool {
	a, _ := readChain(next.Reveal())
	b, _ := readChain(last.Reveal())
	return len(a) > 0 && len(b) > 0 && isRoot(b[0]) && !a[0].Equal(b[0]) && bytes.Equal(a[0].RawSubjectPublicKeyInfo, b[0].RawSubjectPublicKeyInfo)
}

// Beside returns the other certificate of a bundle that has that one and one more, or else nothing.
func Beside(bundle, certificate state.Value) state.Value {
	all, _ := readChain(bundle.Reveal())
	own, _ := readChain(certificate.Reveal())
	if len(all) != 2 || len(own) == 0 || !slices.ContainsFunc(all, own[0].Equal) {
		return state.Value{}
	}
	return slices.DeleteFunc(all, own[0].Equal).value()
}
