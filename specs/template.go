package specs

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxValueBytes is Kubernetes' limit on all the values of a Secret.
	maxValueBytes = 1 << 20
	// maxRenderBytes bounds the bytes that pass through one rendering, and so its time.
	maxRenderBytes = 16 * maxValueBytes
)

var errTooLarge = errors.New("the template's result is over 1 MiB, the limit for a Secret")

// Template is text with the values of keys filled in. It has no loops, clock
// or randomness: the same values always give the same result.
type Template struct {
	parts []expression
	refs  []Ref
}

// expression is a text, a reference, or a function with its arguments.
type expression struct {
	op   string
	text string // for opText, printf's format and indent's margin
	ref  Ref    // for opKey and opCurrent
	args []expression
}

// The operations of an expression, besides the filters.
const (
	opText    = ""
	opKey     = "key"
	opCurrent = "current"
	opPrintf  = "printf"
)

// filters are the functions of one argument.
var filters = map[string]filter{
	"urlescape": infallible(func(in []byte) string { return escapeInURI(string(in)) }),
	"b64enc":    infallible(base64.StdEncoding.EncodeToString),
	"sha256":    infallible(func(in []byte) string { return fmt.Sprintf("%x", sha256.Sum256(in)) }),
	"json":      quoteJSON,
}

// escapeInURI gives text that means the same in any part of a URI.
func escapeInURI(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

type filter func([]byte) ([]byte, error)

func infallible(encode func([]byte) string) filter {
	return func(in []byte) ([]byte, error) { return []byte(encode(in)), nil }
}

// Refs returns each key that the template reads, once, in order of first use.
// That includes the keys that it reads with `current`.
func (t *Template) Refs() []Ref { return slices.Clone(t.refs) }

// Render fills in the template. value gives a key's value; current gives its
// published value, and may be nil unless the template is a target's. A key with
// no value is an error, and so is a result over 1 MiB. No error holds a value.
func (t *Template) Render(value, current func(Ref) []byte) ([]byte, error) {
	r := renderer{value: value, current: current}
	out := []byte{}
	for _, part := range t.parts {
		text, err := r.evaluate(part)
		if err != nil {
			return nil, err
		}
		if len(out)+len(text) > maxValueBytes {
			return nil, errTooLarge
		}
		out = append(out, text...)
	}
	return out, nil
}

type renderer struct {
	value, current func(Ref) []byte
	spent          int
}

func (r *renderer) evaluate(e expression) ([]byte, error) {
	args := make([][]byte, len(e.args))
	for i, arg := range e.args {
		var err error
		if args[i], err = r.evaluate(arg); err != nil {
			return nil, err
		}
	}
	out, err := r.apply(e, args)
	if len(out) > maxValueBytes {
		return nil, errTooLarge
	}
	if r.spent += len(out); r.spent > maxRenderBytes {
		return nil, errors.New("the template passes over 16 MiB through its functions, which is the limit")
	}
	return out, err
}

func (r *renderer) apply(e expression, args [][]byte) ([]byte, error) {
	switch e.op {
	case opText:
		return []byte(e.text), nil
	case opKey:
		return lookUp(r.value, e.ref)
	case opCurrent:
		return lookUp(r.current, e.ref)
	case opPrintf:
		return printf(e.text, args)
	case opIndent, opNindent:
		return indent(e.op, e.text, args[0])
	}
	return filters[e.op](args[0])
}

func lookUp(source func(Ref) []byte, ref Ref) ([]byte, error) {
	if source != nil {
		if value := source(ref); len(value) > 0 {
			return value, nil
		}
	}
	return nil, fmt.Errorf("the template reads %s, which has no value", ref)
}

// printf formats one verb at a time, so that it can stop at the limit. The
// parser has matched the verbs to the arguments.
func printf(format string, args [][]byte) ([]byte, error) {
	var out []byte
	done := 0
	for _, at := range printfVerb.FindAllStringIndex(format, -1) {
		out = append(out, format[done:at[0]]...)
		done = at[1]
		if verb := format[at[0]:at[1]]; verb == "%%" {
			out = append(out, '%')
		} else {
			out, args = fmt.Appendf(out, verb, string(args[0])), args[1:]
		}
		if len(out) > maxValueBytes {
			return nil, errTooLarge
		}
	}
	return append(out, format[done:]...), nil
}

func quoteJSON(in []byte) ([]byte, error) {
	// The encoder would quietly replace the bytes that it cannot represent.
	if !utf8.Valid(in) {
		return nil, errors.New("the template gives json a value that is not UTF-8 text: pipe it through b64enc first")
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(string(in)); err != nil {
		return nil, fmt.Errorf("quoting a value as JSON: %w", err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}
