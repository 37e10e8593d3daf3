package value

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// maxRounds bounds the time that checking a hash of another tool takes, to seconds.
const maxRounds = 5_000_000

// scheme is a kind of hash whose text follows from a salt, a number of rounds and the password.
type scheme struct {
	// syntax has the group "salt", and "rounds" if the text holds them.
	syntax   *regexp.Regexp
	encoding *base64.Encoding
	// saltSize and rounds are those of a new hash.
	saltSize, rounds int
	write            func(password string, salt []byte, rounds int) (string, error)
	// refuse, if set, returns an error for a password that the scheme cannot take.
	refuse func(password string) error
}

// schemeHasher verifies a hash by writing it again.
type schemeHasher struct {
	scheme
	gate *gate
	// salt is that of a new hash, or nil for a random one.
	salt []byte
}

func (h schemeHasher) accept(input state.Value) error {
	if h.refuse == nil {
		return nil
	}
	return h.refuse(input.Reveal())
}

func (h schemeHasher) recognizes(hash state.Value) bool {
	return h.syntax.MatchString(strings.TrimSpace(hash.Reveal()))
}

func (h schemeHasher) verify(ctx context.Context, hash, input state.Value) (bool, error) {
	text := strings.TrimSpace(hash.Reveal())
	salt, rounds, ok := h.parse(text)
	if !ok {
		return false, nil
	}
	return slowly(ctx, h.gate, 0, func() (bool, error) {
		again, err := h.write(input.Reveal(), salt, rounds)
		return subtle.ConstantTimeCompare([]byte(again), []byte(text)) == 1, err
	})
}

func (s scheme) parse(text string) (salt []byte, rounds int, ok bool) {
	fields := s.syntax.FindStringSubmatch(text)
	if fields == nil {
		return nil, 0, false
	}
	rounds = s.rounds
	if i := s.syntax.SubexpIndex("rounds"); i > 0 {
		rounds, _ = strconv.Atoi(fields[i]) // What is out of range gives the largest int.
	}
	salt, err := s.encoding.DecodeString(fields[s.syntax.SubexpIndex("salt")])
	return salt, rounds, err == nil && rounds >= 1 && rounds <= maxRounds
}

func (h schemeHasher) hash(ctx context.Context, input state.Value) (string, error) {
	salt := h.salt
	if salt == nil {
		salt = randomBytes(h.saltSize)
	}
	return slowly(ctx, h.gate, 0, func() (string, error) { return h.write(input.Reveal(), salt, h.rounds) })
}
