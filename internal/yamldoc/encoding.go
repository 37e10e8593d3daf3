package yamldoc

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// UTF16 is the name of that encoding in [Decoded].
const UTF16 = "UTF-16"

// UTF-16 that has no mark is known by two ASCII characters at its start.
var (
	unmarkedLittleEndian = regexp.MustCompile(`^([\t-~]\x00){2}`)
	unmarkedBigEndian    = regexp.MustCompile(`^(\x00[\t-~]){2}`)
)

// Decoded is text in UTF-8 with no byte-order marks.
type Decoded struct {
	Text []byte
	// From names the encoding that it was saved in. It is empty if Text is the data as it came.
	From string
	// Damaged is true if Text has U+FFFD in place of something that was not valid UTF-16.
	Damaged bool
}

// Decode reads any text that a user hands over, YAML or not, as editors and shells on Windows save it.
func Decode(data []byte) Decoded {
	if bytes.IndexByte(data, 0) < 0 && utf8.Valid(data) && !bytes.Contains(data, []byte(byteOrderMark)) {
		return Decoded{Text: data} // This saves a copy of a large file.
	}
	fallback := transform.Transformer(transform.Nop)
	switch {
	case unmarkedLittleEndian.Match(data):
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case unmarkedBigEndian.Match(data):
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(fallback), data) // These decoders replace what they cannot read.
	isUTF16 := !bytes.Equal(text, bytes.TrimPrefix(data, []byte(byteOrderMark)))
	// Files joined with cat keep their marks, each at the start of a line.
	text = replace(bytes.TrimLeft(text, byteOrderMark), "\n"+byteOrderMark, "\n")
	switch {
	case isUTF16:
		return Decoded{Text: text, From: UTF16, Damaged: bytes.Contains(text, []byte(string(utf8.RuneError)))}
	case len(text) < len(data):
		return Decoded{Text: text, From: "UTF-8 with a byte-order mark"}
	}
	return Decoded{Text: data}
}
