// Package yamldoc reads YAML and JSON as people save it, for specs and manifests alike.
//
// The input may hold secrets, so no error from this package quotes any of it.
package yamldoc

import (
	"fmt"
	"io"
	"iter"

	"go.yaml.in/yaml/v3"
)

// Stdin is the file name given to what the path "-" reads.
const Stdin = "<stdin>"

// defaultMaxBytes is the limit on input where [Options] names none.
const defaultMaxBytes = 32 << 20

// Options says how [Documents] finds and reads its input.
type Options struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Recursive also reads the folders inside a folder.
	Recursive bool
	// MaxBytes limits all the files together.
	MaxBytes int64
	// KeepDuplicates leaves a key that is given twice in its mapping, for the
	// caller to report. Otherwise it is an error.
	KeepDuplicates bool
	// LongList names a top-level field whose list may be very long. If it is set, such a list, and
	// one that is a whole document, may come as several documents, which saves memory and time.
	LongList string
	// Aliased, if set, lets several calls share the limit on what aliases expand to. See [TooAliased].
	Aliased *int
}

// Document is one YAML document or JSON value that is not empty.
type Document struct {
	File string
	// Root is a mapping or a sequence. Below it there are no alias nodes and no
	// merge keys, and every key is a scalar. What an alias named is shared, not
	// copied, so treat the tree as read-only. Walking all of it is safe: its
	// depth and its expanded size are limited.
	Root *yaml.Node
}

// Error is a reason why a file, or one document in it, cannot be read.
type Error struct {
	File string
	// Line and Column count from 1, and are 0 if unknown.
	Line, Column int
	Message      string
	// Empty marks a file with no document, or a folder with no file, which a
	// caller may choose to pass over.
	Empty bool
}

func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return fmt.Sprintf("%s: %s", e.File, e.Message)
	case e.Column == 0:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	}
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// Documents yields, in order, each document of paths or an error in its place.
// After an error it goes on with whatever can still be read.
//
// A path is a file, "-", or a folder. Of a folder it reads the *.yaml, *.yml
// and *.json files in order of name, following links and passing over names
// that start with a dot, so a mounted ConfigMap is read once.
//
// Documents are parsed one at a time: drop each Root to keep memory low.
func Documents(paths []string, options Options) iter.Seq2[Document, *Error] {
	return func(yield func(Document, *Error) bool) {
		if options.MaxBytes == 0 {
			options.MaxBytes = defaultMaxBytes
		}
		if options.Aliased == nil {
			options.Aliased = new(int)
		}
		r := reader{Options: options, yield: yield, visited: map[string]bool{}}
		for _, path := range paths {
			r.path(path)
		}
	}
}

// reader is the state of one call to Documents.
type reader struct {
	Options
	yield   func(Document, *Error) bool
	stopped bool

	bytesRead int64
	stdinRead bool
	visited   map[string]bool
}

func (r *reader) emit(doc Document, err *Error) {
	r.stopped = r.stopped || !r.yield(doc, err)
}

func (r *reader) fail(file string, err *Error) {
	err.File = file
	r.emit(Document{}, err)
}

// decode yields the documents of one file.
func (r *reader) decode(file string, data []byte) {
	text, err := plainText(data)
	if err == nil {
		err = checkDensity(text)
	}
	if err != nil {
		r.fail(file, err)
		return
	}
	expand := expander{keepDuplicates: r.KeepDuplicates, aliased: r.Aliased, anchors: map[*yaml.Node]extent{}}
	empty := true
	for root, err := range r.roots(text) {
		if err == nil && IsNull(root) {
			continue
		}
		empty = false
		if err == nil {
			root, err = expand.document(root)
		}
		if err != nil {
			r.fail(file, err)
		} else {
			r.emit(Document{File: file, Root: root}, nil)
		}
		if r.stopped = r.stopped || TooAliased(*r.Aliased) != ""; r.stopped {
			return
		}
	}
	if empty {
		r.fail(file, &Error{Message: "the file is empty, or holds only comments", Empty: true})
	}
}

func (r *reader) roots(text []byte) iter.Seq2[*yaml.Node, *Error] {
	if r.LongList == "" {
		return parse(text)
	}
	return parseInPieces(text, r.LongList, pieceBytes)
}

// IsNull reports whether n is absent, or is nothing, "~" or "null" without quotes.
func IsNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null"
}

func errorAt(n *yaml.Node, format string, args ...any) *Error {
	return &Error{Line: n.Line, Column: n.Column, Message: fmt.Sprintf(format, args...)}
}
