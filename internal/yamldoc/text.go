package yamldoc

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// signatures are the starts of files that are given by mistake.
var signatures = []struct{ prefix, kind string }{
	{"\x1f\x8b", "a gzip archive"},
	{"PK\x03\x04", "a zip archive or an office document"},
	{"%PDF-", "a PDF"},
	{"{\\rtf", "rich text (RTF)"},
	{"\x7fELF", "a program"},
	{"\x00GITCRYPT", "encrypted with git-crypt"},
	{"age-encryption.org/", "encrypted with age"},
	{"-----BEGIN AGE ", "encrypted with age"},
	{"-----BEGIN ", "a PEM key or certificate"},
	{"$ANSIBLE_VAULT;", "encrypted with Ansible Vault"},
	{"<!DOCTYPE", "a web page"},
	{"<!doctype", "a web page"},
	{"<html", "a web page"},
	{"<?xml", "XML"},
	{"\xff\xfe\x00\x00", "UTF-32 text"},
	{"\x00\x00\xfe\xff", "UTF-32 text"},
}

// plainText returns data as UTF-8 with "\n" line ends and no byte-order marks.
func plainText(data []byte) ([]byte, *Error) {
	for _, s := range signatures {
		if bytes.HasPrefix(data, []byte(s.prefix)) {
			return nil, &Error{Message: "the file is " + s.kind + ", not YAML or JSON in UTF-8 or UTF-16"}
		}
	}
	decoded := Decode(data)
	if data = decoded.Text; decoded.Damaged {
		return nil, errorAtOffset(data, bytes.IndexRune(data, utf8.RuneError), "the file starts as UTF-16 and is damaged or cut short here: save it as UTF-8")
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, &Error{Message: "the file is binary, not YAML or JSON"}
	}
	data = replace(replace(data, "\r\n", "\n"), "\r", "\n")
	return data, checkCharacters(data)
}

// replace copies data only if it has to.
func replace(data []byte, old, with string) []byte {
	if !bytes.Contains(data, []byte(old)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(old), []byte(with))
}

func checkCharacters(text []byte) *Error {
	for i := 0; i < len(text); i++ {
		if c := text[i]; ' ' <= c && c <= '~' || c == '\n' || c == '\t' {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			return errorAtOffset(text, i, "the text is not UTF-8 (Latin-1 or Windows-1252, perhaps): save the file as UTF-8")
		case r < 0xa0 || r == 0xfffe || r == 0xffff:
			return errorAtOffset(text, i, "there is a control character here: remove it, or write it as an escape inside double quotes")
		}
		i += size - 1
	}
	return nil
}

func errorAtOffset(text []byte, offset int, message string) *Error {
	before := text[:offset]
	return &Error{
		Line:    1 + bytes.Count(before, []byte("\n")),
		Column:  1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
		Message: message,
	}
}

// maxNodes bounds memory: the parser builds a whole document before anything
// can look at it, at about 160 bytes a node, and "a," is a node in two bytes.
const maxNodes = 2_000_000

// checkDensity estimates each document's nodes from its punctuation.
func checkDensity(text []byte) *Error {
	nodes, paired := 0, false
	for i, c := range text {
		spaced := i+1 == len(text) || text[i+1] <= ' '
		switch {
		case c == '\n' && (bytes.HasPrefix(text[i:], []byte("\n---\n")) || bytes.HasPrefix(text[i:], []byte("\n--- "))):
			nodes = 0
		case c == '[' || c == '{' || c == '-' && spaced:
			nodes++
		case c == ',' && paired:
			paired = false
		case c == ',':
			nodes += 2 // in {a,b} each name has an empty value
		case (c == ':' || c == '?') && (spaced || i > 0 && text[i-1] == '"'):
			nodes, paired = nodes+2, true
		}
		if nodes > maxNodes {
			return errorAtOffset(text, i, fmt.Sprintf("the document is over the limit of %d million fields and values: split it into several", maxNodes/1_000_000))
		}
	}
	return nil
}
