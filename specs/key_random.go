package specs

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"math"
	"regexp"
	"strings"
	"unicode"
)

const (
	defaultLength  = 32
	defaultSymbols = "-_."
	minEntropyBits = 64
	letterCount    = 52
	digitCount     = 10

	encodingRaw = "raw"
	encodingHex = "hex"
)

var (
	encodings = []string{"base64", "base64url", encodingHex, "base32", encodingRaw}
	// characterRange is what someone writes who takes an alphabet for a regular expression.
	characterRange = regexp.MustCompile(`a-[fz]|A-[FZ]|[0-2]-9`)
)

func passwordRules() keyRules {
	return keyRules{
		name: TypePassword, class: classRandom,
		fields:    []string{"length", "special", "symbols", "alphabet", "prefix"},
		read:      mapping.readPassword,
		leastSize: prefixedSize,
		sample:    passwordSample,
	}
}

func bytesRules() keyRules {
	return keyRules{
		name: TypeBytes, class: classRandom,
		fields:    []string{"length", "encoding", "padding", "prefix"},
		read:      mapping.readBytes,
		leastSize: prefixedSize,
		sample:    bytesSample,
	}
}

func uuidRules() keyRules {
	const uuidBytes = 36
	return keyRules{
		name: TypeUUID, class: classRandom,
		read:      func(mapping) {},
		leastSize: func(*Key, sizes) int { return uuidBytes },
		sample:    always("00000000-0000-4000-8000-000000000000"),
	}
}

func prefixedSize(key *Key, _ sizes) int { return len(key.Prefix) + encodedLength(key) }

func (m mapping) readPassword() {
	before, key := m.errors, m.key
	key.Length = m.integer("length", defaultLength, bounds{1, maxLength})
	key.Prefix = m.prefix()
	if m.has("alphabet") {
		key.Alphabet = m.alphabet()
	} else {
		key.Symbols = m.symbols()
		m.checkRoomForClasses()
	}
	if m.errors == before {
		m.checkEntropy(passwordBits(key))
	}
}

func (m mapping) symbols() string {
	special := m.boolean("special", m.has("symbols"))
	switch {
	case !m.has("symbols") && special:
		return defaultSymbols
	case m.has("symbols") && !special:
		m.errorf(m.get("symbols"), `"symbols" asks for a symbol and "special: false" for none: remove one of them`)
	}
	symbols := m.characterSet("symbols")
	if strings.ContainsFunc(symbols, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		m.errorf(m.get("symbols"), `"symbols" lists the symbols themselves, such as "!#%%", and no letters or digits: see also "special" and "alphabet"`)
	}
	return symbols
}

func (m mapping) alphabet() string {
	if m.has("symbols") || m.boolean("special", false) {
		m.errorf(m.get("alphabet"), `"alphabet" replaces the whole policy: list the symbols in it, and remove "special" and "symbols"`)
	}
	alphabet := m.characterSet("alphabet")
	if span := characterRange.FindString(m.peek("alphabet")); span != "" {
		m.errorf(m.get("alphabet"), `"alphabet" has no ranges, so %q is three characters: list every character, and put "-" last`, span)
	} else if len(alphabet) == 1 {
		m.errorf(m.get("alphabet"), `"alphabet" needs at least two different characters`)
	}
	return alphabet
}

// characterSet drops repeats, which would make a character more likely than the others.
func (m mapping) characterSet(name string) string {
	text, _ := m.text(name)
	var set strings.Builder
	for _, r := range text {
		if r <= ' ' || r > '~' {
			m.errorf(m.get(name), "%q takes only printable ASCII, with no space or line break", name)
			return ""
		}
		if !strings.ContainsRune(set.String(), r) {
			set.WriteRune(r)
		}
	}
	return set.String()
}

func (m mapping) checkRoomForClasses() {
	classes, least := "a lower-case letter, an upper-case letter and a digit", 3
	if m.key.Symbols != "" {
		classes, least = "a symbol, "+classes, 4
	}
	if m.key.Length < least {
		m.errorf(m.get("length"), `"length" must be at least %d, to hold %s`, least, classes)
	}
}

func (m mapping) prefix() string {
	prefix := m.optionalText("prefix")
	if len(prefix) > maxLength || strings.ContainsFunc(prefix, unicode.IsControl) {
		m.errorf(m.get("prefix"), `"prefix" must be one line of at most %d bytes, with no control characters`, maxLength)
	}
	return prefix
}

// passwordBits leaves out the little that requiring each class costs.
func passwordBits(key *Key) float64 {
	if key.Alphabet != "" {
		return float64(key.Length) * math.Log2(float64(len(key.Alphabet)))
	}
	middle := math.Log2(float64(letterCount + digitCount + len(key.Symbols)))
	return math.Log2(letterCount) + float64(key.Length-2)*middle + math.Log2(letterCount+digitCount)
}

func (m mapping) checkEntropy(bits float64) {
	if bits >= minEntropyBits {
		return
	}
	enough := math.Ceil(minEntropyBits / bits * float64(m.key.Length))
	m.warnf(m.place("length"), "a length of %d gives about %d bits of entropy, under %d: use a length of %d or more",
		m.key.Length, int(bits), minEntropyBits, int(enough))
}

func (m mapping) readBytes() {
	key := m.key
	key.Length = m.integer("length", defaultLength, bounds{1, maxLength})
	key.Prefix = m.prefix()
	key.Encoding = m.choice("encoding", encodings[0], encodings)
	key.Padding = m.boolean("padding", true)
	if m.has("padding") && (key.Encoding == encodingHex || key.Encoding == encodingRaw) {
		m.errorf(m.get("padding"), `the encoding %s has no padding: remove "padding"`, key.Encoding)
	}
	m.checkEntropy(8 * float64(key.Length))
}

func passwordSample(key *Key, _ *Samples) Sample {
	characters := key.Alphabet
	if characters == "" {
		characters = "a" + key.Symbols + "A1"
	}
	// Symbols come first, so that a short password still has them.
	symbols := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, characters)
	text := []rune(characters[:1] + symbols + strings.Repeat(characters, key.Length/len(characters)+1))
	return sampleOf(key.Prefix + string(text[:min(key.Length, len(text))]))
}

func bytesSample(key *Key, _ *Samples) Sample {
	// In base64 these bytes give the two characters in which its alphabets differ.
	raw := bytes.Repeat([]byte{0xfb, 0xff, 0xbf}, key.Length/3+1)[:key.Length]
	// Bytes that are not encoded may have a NUL.
	text := strings.Repeat("\x00", key.Length)
	switch key.Encoding {
	case "base64":
		text = base64.StdEncoding.EncodeToString(raw)
	case "base64url":
		text = base64.URLEncoding.EncodeToString(raw)
	case "base32":
		text = base32.StdEncoding.EncodeToString(raw)
	case encodingHex:
		text = hex.EncodeToString(raw)
	}
	if !key.Padding {
		text = strings.TrimRight(text, "=")
	}
	return sampleOf(key.Prefix + text)
}
