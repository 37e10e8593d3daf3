package importer

import (
	"cmp"
	"encoding/asn1"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

const (
	// Binary data longer than maxRawBytes is a file, such as a key store, and no random key.
	maxRawBytes = 256
	// Base64 or base32 of fewer than minEncodedBytes is more likely a password.
	minEncodedBytes = 10
	// A password of fewer than minPasswordLength characters gets the default length at its next rotation.
	minPasswordLength = 12
	laravelPrefix     = "base64:"
	hexPrefix         = "0x"
)

var (
	digits     = regexp.MustCompile(`^[0-9]+$`)
	hexBytes   = regexp.MustCompile(`^([0-9a-f]{2}){4,}$`)
	base32Text = regexp.MustCompile(`^[A-Z2-7]{16,}=*$`)
	symbol     = regexp.MustCompile(`[^A-Za-z0-9]`)
	// structured matches a URL, a JWT, a password hash and an SSH public key.
	structured = regexp.MustCompile(`^[a-z][a-z0-9+.:-]*://|^eyJ[\w-]+\.[\w-]+\.|^(\S+:)?(\$(2[aby]|argon2i?d?|apr1|pbkdf2[\w-]*|scrypt|[1567y])\$|\{S?SHA\d*\})|^SCRAM-SHA-\d+\$|^(ssh|ecdsa)-\S+ AAAA`)
)

// alphabets are the encodings that the type bytes lacks. A password of the same characters and length stands in for each.
var alphabets = []struct {
	pattern    *regexp.Regexp
	characters string
}{
	{regexp.MustCompile(`^[0-9a-f]{16,}$`), "0123456789abcdef"},
	{regexp.MustCompile(`^[0-9A-F]{8,}$|^[0-9A-Fa-f]{16,}$`), "0123456789ABCDEF"},
	{regexp.MustCompile(`^([a-z2-7]{8}){2,}$`), "abcdefghijklmnopqrstuvwxyz234567"},
}

// recognize returns the fields of a random key that makes values like v, or "" if there is none.
func recognize(v state.Value) string {
	// A file or `echo` adds a line break, which says nothing of the kind of value.
	text := strings.TrimSuffix(v.Reveal(), "\n")
	switch {
	case strings.HasPrefix(text, "\ufeff"):
		return ""
	case isBinary(text) && couldBeRandom(v.Reveal()):
		return fmt.Sprintf("type: bytes, length: %d, encoding: raw", v.Len())
	case strings.Contains(text, "PRIVATE KEY-----") || strings.Contains(text, "AGE-SECRET-KEY-1"):
		return privateKeyFields(v)
	case isBinary(text) || strings.ContainsAny(text, "\r\n") || structured.MatchString(text) || isJSONDocument(text):
		return ""
	case value.Misfit(&specs.Key{Type: specs.TypeUUID}, state.TextValue(text), true) == "":
		return "type: uuid"
	case digits.MatchString(text):
		return fmt.Sprintf(`length: %d, alphabet: "0123456789"`, len(text))
	case hexBytes.MatchString(text):
		return fmt.Sprintf("type: bytes, length: %d, encoding: hex", len(text)/2)
	case strings.HasPrefix(text, hexPrefix) && hexBytes.MatchString(strings.ToLower(text[len(hexPrefix):])):
		return fmt.Sprintf("type: bytes, length: %d, encoding: hex, prefix: %q", (len(text)-len(hexPrefix))/2, hexPrefix)
	}
	for _, alphabet := range alphabets {
		if alphabet.pattern.MatchString(text) {
			return fmt.Sprintf("length: %d, alphabet: %q", len(text), alphabet.characters)
		}
	}
	return cmp.Or(base32Fields(text), base64Fields(text), passwordFields(text))
}

func isBinary(text string) bool {
	return !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// couldBeRandom tells random bytes from a file, from a key in DER, and from text in UTF-16 or Latin-1.
func couldBeRandom(data string) bool {
	var der asn1.RawValue
	if rest, err := asn1.Unmarshal([]byte(data), &der); len(data) > maxRawBytes || err == nil && len(rest) == 0 && der.Class == asn1.ClassUniversal && der.Tag == asn1.TagSequence {
		return false
	}
	textual := 0
	for _, b := range []byte(data) {
		if b == 0 || ' ' <= b && b <= '~' {
			textual++
		}
	}
	// Of random bytes, three in eight are such.
	return 4*textual <= 3*len(data)
}

func isJSONDocument(text string) bool {
	return strings.IndexAny(text, "{[") == 0 && json.Valid([]byte(text))
}

// codec is an encoding of the standard library's.
type codec interface {
	DecodeString(string) ([]byte, error)
	EncodeToString([]byte) string
}

// bytesFields declares random bytes if one of the two forms of an encoding gives exactly this text.
func bytesFields(text, encodingField string, padded, unpadded codec) string {
	for i, form := range []codec{padded, unpadded} {
		decoded, err := form.DecodeString(text)
		if err != nil || len(decoded) < minEncodedBytes || form.EncodeToString(decoded) != text {
			continue
		}
		fields := fmt.Sprintf("type: bytes, length: %d%s", len(decoded), encodingField)
		if i > 0 {
			fields += ", padding: false"
		}
		return fields
	}
	return ""
}

func base32Fields(text string) string {
	if !base32Text.MatchString(text) {
		return ""
	}
	return bytesFields(text, ", encoding: base32", base32.StdEncoding, base32.StdEncoding.WithPadding(base32.NoPadding))
}

// base64Fields leaves text of only letters and digits to be a password. That decodes in both of base64's alphabets.
func base64Fields(text string) string {
	body, prefixed := strings.CutPrefix(text, laravelPrefix)
	if !prefixed && !symbol.MatchString(body) {
		return ""
	}
	fields := cmp.Or(
		bytesFields(body, "", base64.StdEncoding, base64.RawStdEncoding),
		bytesFields(body, ", encoding: base64url", base64.URLEncoding, base64.RawURLEncoding),
	)
	if fields != "" && prefixed {
		fields += ", prefix: " + scalar(laravelPrefix)
	}
	return fields
}

// eitherBase64 reports whether v is padded base64 with none of the characters that tell the two alphabets apart.
func eitherBase64(v state.Value) bool {
	text := strings.TrimSuffix(v.Reveal(), "\n")
	return !symbol.MatchString(strings.TrimRight(text, "=")) && base32Fields(text) == "" && base64Fields(text) != ""
}

// passwordFields does not list the password's own symbols, which are part of it.
func passwordFields(text string) string {
	fields := "type: password"
	if length := utf8.RuneCountInString(text); length >= minPasswordLength {
		fields = fmt.Sprintf("length: %d", length)
	}
	if symbol.MatchString(text) {
		fields += ", special: true"
	}
	return fields
}

// keyKinds are the usual algorithms of private keys. The size is 0 where there is no choice.
var keyKinds = []struct {
	algorithm string
	size      int
}{
	{"ed25519", 0}, {"x25519", 0}, {"ecdsa", 256}, {"ecdsa", 384}, {"ecdsa", 521},
	{"rsa", 2048}, {"rsa", 3072}, {"rsa", 4096}, {"rsa", 8192},
}

// privateKeyFields tries each kind of key until the value fits one.
func privateKeyFields(v state.Value) string {
	if strings.Contains(v.Reveal(), "CERTIFICATE-----") || strings.Count(v.Reveal(), "PRIVATE KEY-----") > 2 {
		return "" // A new key would take the place of the certificate, or of the other keys, too.
	}
	for _, format := range []string{"pkcs8", "pkcs1", "openssh", "sec1", "age"} {
		for _, kind := range keyKinds {
			if value.Misfit(&specs.Key{Type: specs.TypePrivateKey, Algorithm: kind.algorithm, Size: kind.size, Format: format}, v, true) != "" {
				continue
			}
			fields := "type: privateKey, algorithm: " + kind.algorithm
			if kind.size != 0 {
				fields += fmt.Sprintf(", size: %d", kind.size)
			}
			return fields + ", format: " + format
		}
	}
	return ""
}
