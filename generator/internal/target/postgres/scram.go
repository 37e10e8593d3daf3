package postgres

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/xdg-go/stringprep"
	"golang.org/x/text/secure/precis"
	"golang.org/x/text/unicode/norm"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// scramIterations is PostgreSQL's own default.
const scramIterations = 4096

var verifierStart = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{0,5}):([+/=A-Za-z0-9]+)\$`)

// verifierFor returns what PostgreSQL stores in place of a prepared password. It is the very text that
// the spec's hashes of that password have: a pooler can log in with a verifier only if the salt is the server's.
func (s *service) verifierFor(password state.Value, next target.Values) (string, error) {
	if s.spec.Verifier != (specs.Ref{}) {
		// A hash that was adopted keeps its own salt until the password changes.
		if parts := verifierStart.FindStringSubmatch(next(s.spec.Verifier).Reveal()); parts != nil {
			iterations, _ := strconv.Atoi(parts[1]) // The pattern has checked it.
			if salt, err := base64.StdEncoding.DecodeString(parts[2]); err == nil {
				return verifier(password, salt, iterations)
			}
		}
	}
	salt := s.spec.Salt
	if salt == nil {
		salt = make([]byte, specs.SaltBytes)
		_, _ = rand.Read(salt) // never fails
	}
	return verifier(password, salt, scramIterations)
}

func verifier(password state.Value, salt []byte, iterations int) (string, error) {
	salted, err := pbkdf2.Key(sha256.New, password.Reveal(), salt, iterations, sha256.Size)
	if err != nil {
		return "", fmt.Errorf("making a SCRAM verifier: %w", err)
	}
	storedKey := sha256.Sum256(keyFor(salted, "Client Key"))
	text := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, text(salt), text(storedKey[:]), text(keyFor(salted, "Server Key"))), nil
}

func keyFor(salted []byte, purpose string) []byte {
	mac := hmac.New(sha256.New, salted)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// scramPassword returns v, the value of key, as libpq feeds it to SCRAM. It refuses a
// password that could be set but not proved afterwards.
func scramPassword(key specs.Ref, v state.Value) (state.Value, error) {
	password := v.Reveal()
	prepared := saslPrep(password)
	switch {
	case password == "":
		return state.Value{}, fmt.Errorf("%s has no value", key)
	case strings.ContainsRune(password, 0):
		return state.Value{}, fmt.Errorf("%s holds a NUL byte, which no PostgreSQL password can", key)
	case !utf8.ValidString(password):
		return state.Value{}, fmt.Errorf("%s is not UTF-8 text", key)
	case pgxAlters(prepared):
		return state.Value{}, fmt.Errorf("%s mixes Unicode characters that PostgreSQL clients do not normalise alike", key)
	}
	return state.TextValue(prepared), nil
}

// pgxAlters reports whether pgx, which applies PRECIS in place of SASLprep,
// would log in with other bytes than these.
func pgxAlters(password string) bool {
	altered, err := precis.OpaqueString.String(password)
	return err == nil && altered != password && !strings.ContainsFunc(password, stringprep.TableA1.Contains)
}

// saslPrep is PostgreSQL's reading of RFC 4013: the checks come before
// normalisation, and a password that fails them is used as it is.
func saslPrep(password string) string {
	mapped := strings.Map(mapRune, password)
	if mapped == "" || strings.ContainsFunc(mapped, prohibited) || mixesDirections(mapped) {
		return password
	}
	return norm.NFKC.String(mapped)
}

func mapRune(r rune) rune {
	if stringprep.TableC1_2.Contains(r) {
		return ' '
	}
	// U+1806 is in the RFC's table B.1 and in PostgreSQL's, but not in this library's.
	if _, dropped := stringprep.TableB1.Map(r); dropped || r == '\u1806' {
		return -1
	}
	return r
}

func prohibited(r rune) bool {
	return slices.ContainsFunc(stringprep.SASLprep.Prohibits, func(set stringprep.Set) bool { return set.Contains(r) })
}

func mixesDirections(text string) bool {
	rightToLeft, leftToRight := stringprep.TableD1.Contains, stringprep.TableD2.Contains
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	return strings.ContainsFunc(text, rightToLeft) &&
		(strings.ContainsFunc(text, leftToRight) || !rightToLeft(first) || !rightToLeft(last))
}
