package value

import "github.com/secretseed/secretseed/generator/internal/state"

// Certifies reports whether the first of the certificates is for that private key.
func Certifies(certificates, key state.Value) bool {
	read, _ := readChain(certificates.Reveal())
	if len(read) == 0 {
		return false
	}
	private, err := readPrivateKey(key.Reveal())
	return err == nil && private.public.Equal(read[0].PublicKey)
}
