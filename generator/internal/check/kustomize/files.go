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

const (
	// maxBytes limits all the files together, with what their aliases add.
	maxBytes = 128 << 20
	// maxNodes limits their fields and values. Each document counts as nodesPerDocument more.
	maxNodes         = 5_000_000
	nodesPerDocument = 32
)

var errTooLarge = errors.New("the kustomizations' files are over the limit of 128 MiB, or of 5 million fields and values")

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
		if r.nodesRead += nodesPerDocument + len(d.marks.list); r.nodesRead > maxNodes {
			return nil, &Problem{d.marks.start, errTooLarge.Error()}
		}
		d.accounts = accountsOf(root)
		if objects {
			root = withNumberSlot(root)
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
	for _, name := range path {
		i := valueIndex(n, name)
		if i < 0 {
			return nil
		}
		n = n.Content[i]
	}
	return n
}

// valueIndex says where in a mapping's content the value of a field is. It is -1 if there is none.
func valueIndex(n *yaml.Node, name string) int {
	for i := 1; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i-1].Value == name {
			return i
		}
	}
	return -1
}

func textAt(n *yaml.Node, path ...string) string {
	if n = field(n, path...); yamldoc.IsNull(n) {
		return ""
	}
	return n.Value
}

// withField returns a copy of a mapping in which a field has been edited. The field is nil if there was none.
// It changes no node, since aliases share them.
func withField(n *yaml.Node, name string, edit func(*yaml.Node) *yaml.Node) *yaml.Node {
	if yamldoc.IsNull(n) {
		n = &yaml.Node{Kind: yaml.MappingNode}
	}
	edited := *n
	edited.Content = slices.Clone(n.Content)
	if i := valueIndex(n, name); i >= 0 {
		edited.Content[i] = edit(n.Content[i])
	} else if n.Kind == yaml.MappingNode {
		edited.Content = append(edited.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, edit(nil))
	}
	return &edited
}

func withNumberSlot(object *yaml.Node) *yaml.Node {
	return withField(object, "metadata", func(metadata *yaml.Node) *yaml.Node {
		return withField(metadata, "annotations", func(annotations *yaml.Node) *yaml.Node {
			return withField(annotations, numberAnnotation, func(*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: numberSlot} })
		})
	})
}
