package mysql

import (
	"bytes"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // mysql_native_password is defined with it
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"filippo.io/edwards25519"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// nativeHash returns what mysql_native_password stores.
func nativeHash(password state.Value) string {
	once := sha1.Sum(password.Bytes())           //nolint:gosec // as above
	return fmt.Sprintf("*%X", sha1.Sum(once[:])) //nolint:gosec // as above
}

// ed25519Hash returns what MariaDB's ed25519 stores: the public key whose seed is the password.
func ed25519Hash(password state.Value) string {
	digest := sha512.Sum512(password.Bytes())
	scalar, _ := edwards25519.NewScalar().SetBytesWithClamping(digest[:32]) // It fails only for another length.
	return base64.RawStdEncoding.EncodeToString(new(edwards25519.Point).ScalarBaseMult(scalar).Bytes())
}

// The defaults of MySQL 8, which later servers read too.
const (
	cachingSHA2Rounds    = 5000
	cachingSHA2SaltBytes = 20
)

func newSalt() string { return rand.Text()[:cachingSHA2SaltBytes] }

// cachingSHA2Hash returns what caching_sha2_password stores.
func cachingSHA2Hash(password state.Value, salt string, rounds int) string {
	return fmt.Sprintf("$A$%03X$%s%s", rounds/1000, salt, encodeCrypt(sha256Crypt(password.Bytes(), []byte(salt), rounds)))
}

// hasherLike returns the function that hashes with the plugin, salt and rounds of a stored hash. It is nil for an unknown format.
func hasherLike(stored string) func(state.Value) string {
	const sha256Start, cachingStart = len("$5$"), len("$A$005$")
	switch {
	case strings.HasPrefix(stored, "*"):
		return nativeHash
	case strings.HasPrefix(stored, "$5$") && len(stored) > sha256Start+cachingSHA2SaltBytes:
		salt := stored[sha256Start:][:cachingSHA2SaltBytes]
		return func(password state.Value) string {
			return fmt.Sprintf("$5$%s$%s", salt, encodeCrypt(sha256Crypt(password.Bytes(), []byte(salt), cachingSHA2Rounds)))
		}
	case strings.HasPrefix(stored, "$A$") && len(stored) > cachingStart+cachingSHA2SaltBytes:
		if thousands, err := strconv.ParseInt(stored[len("$A$"):cachingStart-1], 16, 16); err == nil {
			salt := stored[cachingStart:][:cachingSHA2SaltBytes]
			return func(password state.Value) string { return cachingSHA2Hash(password, salt, int(thousands)*1000) }
		}
	}
	return nil
}

// sha256Crypt is the SHA-256 variant of Unix crypt. Libraries for it cut the
// salt at the standard's 16 bytes, and MySQL's has 20.
func sha256Crypt(password, salt []byte, rounds int) []byte {
	first := slices.Concat(password, salt)
	alternate := digestOf(password, salt, password)
	first = append(first, stretch(alternate, len(password))...)
	for bits := len(password); bits > 0; bits >>= 1 {
		first = append(first, pick(bits&1 == 1, alternate, password)...)
	}
	result := digestOf(first)
	p := stretch(digestOf(bytes.Repeat(password, len(password))), len(password))
	s := stretch(digestOf(bytes.Repeat(salt, 16+int(result[0]))), len(salt))
	for round := range rounds {
		odd := round%2 == 1
		result = digestOf(pick(odd, p, result), pick(round%3 != 0, s, nil), pick(round%7 != 0, p, nil), pick(odd, result, p))
	}
	return result
}

func digestOf(parts ...[]byte) []byte {
	sum := sha256.Sum256(slices.Concat(parts...))
	return sum[:]
}

// stretch repeats a digest up to that length.
func stretch(digest []byte, length int) []byte {
	return bytes.Repeat(digest, length/len(digest)+1)[:length]
}

func pick(first bool, a, b []byte) []byte {
	if first {
		return a
	}
	return b
}

// encodeCrypt writes a digest in crypt's own base 64, which takes the bytes in this order, lowest bits first.
func encodeCrypt(digest []byte) []byte {
	const alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	order := []int{0, 10, 20, 21, 1, 11, 12, 22, 2, 3, 13, 23, 24, 4, 14, 15, 25, 5, 6, 16, 26, 27, 7, 17, 18, 28, 8, 9, 19, 29, 31, 30}
	var text []byte
	for group := range slices.Chunk(order, 3) {
		bits := 0
		for _, i := range group {
			bits = bits<<8 | int(digest[i])
		}
		for range len(group) + 1 {
			text, bits = append(text, alphabet[bits%64]), bits/64
		}
	}
	return text
}
