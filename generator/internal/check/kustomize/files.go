package kustomize

import (
	"bytes"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

// maxBytes limits all the files together, and again what their aliases expand to.
const maxBytes = 128 << 20

var errTooLarge = errors.New("the kustomizations' files are over the limit of 128 MiB")

// reader reads the files of the kustomizations under one root.
type reader struct {
	*Repository
	root, realRoot string
}

// shown names a file as a path from the root, as the user gave that.
func (r *reader) shown(path string) string {
	if relative, err := filepath.Rel(r.realRoot, path); err == nil {
		return filepath.Join(r.root, relative)
	}
	return path
}

// text reads a file by its real path. It keeps to the repository, since a replacement can put any file into a finding.
func (r *reader) text(path string) ([]byte, error) {
	if text, read := r.texts[path]; read {
		return text, nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("it does not exist")
	case err != nil || !info.Mode().IsRegular():
		return nil, errors.New("it is not a file that can be read")
	case !r.contains(path):
		return nil, errors.New("it is outside the folder that is checked")
	case info.Size() > int64(maxBytes-r.bytesRead):
		return nil, errTooLarge
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.New("it is not a file that can be read")
	}
	r.texts[path], r.bytesRead = text, r.bytesRead+len(text)
	return text, nil
}

func (r *reader) contains(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if dir := filepath.Dir(path); dir == r.realRoot || r.folders[dir] != nil {
			return true
		}
	}
	return false
}

// document is one object, or one patch.
type document struct {
	// text is YAML with no aliases. An object's has numberSlot in its annotations.
	text       string
	kind, name string
	// accounts names the ServiceAccounts of a store or a binding, and role the role of a binding.
	accounts []string
	role     string
	marks    *marks
}

// roots yields the documents of a text, with the items of a List in its place.
func roots(text []byte) iter.Seq2[*yaml.Node, *yamldoc.Error] {
	return func(yield func(*yaml.Node, *yamldoc.Error) bool) {
		options := yamldoc.Options{Stdin: bytes.NewReader(text), MaxBytes: maxBytes, KeepDuplicates: true}
		for d, err := range yamldoc.Documents([]string{"-"}, options) {
			if err != nil {
				if !err.Empty {
					yield(nil, err)
				}
				return
			}
			nodes := []*yaml.Node{d.Root}
			if items := field(d.Root, "items"); items != nil && strings.HasSuffix(textAt(d.Root, "kind"), "List") {
				nodes = items.Content
			}
			for _, n := range nodes {
				if !yield(n, nil) {
					return
				}
			}
		}
	}
}

// parse reads the documents of a text that follows the line start. An object gets a slot for its number.
func (r *reader) parse(text []byte, start Place, objects bool) ([]*document, *Problem) {
	var documents []*document
	size := 0
	for root, err := range roots(text) {
		if err != nil {
			return nil, &Problem{Place{start.File, start.Line + max(err.Line, 1)}, err.Message}
		}
		d := &document{kind: textAt(root, "kind"), name: textAt(root, "metadata", "name"), role: textAt(root, "roleRef", "name"), marks: marksOf(root, start)}
		d.accounts = accountsOf(root)
		if objects {
			root = with(root, &yaml.Node{Kind: yaml.ScalarNode, Value: numberSlot}, "metadata", "annotations", numberAnnotation)
		}
		written, failure := yaml.Marshal(root)
		if size += len(written); failure != nil || size-len(text) > maxBytes-r.bytesRead {
			return nil, &Problem{d.marks.start, errTooLarge.Error()}
		}
		d.text, documents = string(written), append(documents, d)
	}
	r.bytesRead += max(0, size-len(text))
	return documents, nil
}

func accountsOf(root *yaml.Node) []string {
	if name := textAt(root, "spec", "provider", "kubernetes", "auth", "serviceAccount", "name"); name != "" {
		return []string{name}
	}
	var names []string
	if subjects := field(root, "subjects"); subjects != nil {
		for _, subject := range subjects.Content {
			names = append(names, textAt(subject, "name"))
		}
	}
	return names
}

// field follows a path through mappings. It returns nil if there is no such field.
func field(n *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 || n == nil {
		return n
	}
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == path[0] {
			return field(n.Content[i+1], path[1:]...)
		}
	}
	return nil
}

func textAt(n *yaml.Node, path ...string) string {
	if n = field(n, path...); yamldoc.IsNull(n) {
		return ""
	}
	return n.Value
}

// with returns a copy of n that has value at path. It changes no node, since aliases share them.
func with(n, value *yaml.Node, path ...string) *yaml.Node {
	switch {
	case len(path) == 0:
		return value
	case yamldoc.IsNull(n):
		n = &yaml.Node{Kind: yaml.MappingNode}
	case n.Kind != yaml.MappingNode:
		return n
	}
	edited := *n
	edited.Content = slices.Clone(n.Content)
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Value == path[0] {
			edited.Content[i+1] = with(n.Content[i+1], value, path[1:]...)
			return &edited
		}
	}
	edited.Content = append(edited.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: path[0]}, with(nil, value, path[1:]...))
	return &edited
}
