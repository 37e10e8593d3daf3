// Package kustomize builds a repository's overlays with Kustomize's library, and traces
// what comes out to the lines that it came from. It fetches nothing and runs no plugin.
//
// The library never sees a user's kustomization. Each is read here (folder.go) and expanded
// into a tree (tree.go). The library's time is quadratic in the number of objects, so the
// tree is built in small batches (batch.go), for which new kustomizations are written (disk.go).
//
// The files may hold secrets, so no message from this package quotes a value.
package kustomize

import (
	"errors"
	"iter"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
)

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

// Problem says why a folder cannot be built.
type Problem struct {
	Place
	Why string
}

func (p *Problem) Error() string { return p.Why }

// Repository is the kustomizations that were added, with all that they use.
type Repository struct {
	added []*Overlay
	// folders, texts and documents are kept by real path.
	folders   map[string]*folder
	texts     map[string][]byte
	documents map[string][]*document
	// broken has the files that are listed, but are not YAML.
	broken map[string]*Problem
	// chartValues has the files of values that charts name.
	chartValues          map[string]bool
	bytesRead, nodesRead int
}

// NewRepository returns an empty one.
func NewRepository() *Repository {
	return &Repository{
		folders: map[string]*folder{}, texts: map[string][]byte{}, documents: map[string][]*document{},
		broken: map[string]*Problem{}, chartValues: map[string]bool{},
	}
}

// Overlay is a folder that can be handed to `kustomize build`.
type Overlay struct {
	// Dir is the folder, and Root the one in which it was found.
	Dir, Root string
	reader    *reader
	folder    *folder
}

// Add reads the kustomization of dir, if it has one. Its files must be under root, or under a kustomization's folder.
func (r *Repository) Add(dir, root string) {
	if len(kustomizationsIn(dir)) > 0 {
		reader := &reader{Repository: r, root: root, realRoot: realPath(root)}
		r.added = append(r.added, &Overlay{Dir: dir, Root: root, reader: reader, folder: reader.folder(realPath(dir))})
	}
}

// Overlays returns the added folders that no other uses. The rest are bases and components.
func (r *Repository) Overlays() []*Overlay {
	var overlays []*Overlay
	reached := map[*folder]bool{}
	// The second round finds the folders that only use each other.
	for _, inCycle := range []bool{false, true} {
		for _, o := range r.added {
			if !reached[o.folder] && (inCycle || !o.folder.used) {
				overlays = append(overlays, o)
				o.folder.reach(reached)
			}
		}
	}
	return overlays
}

// Use says what the kustomizations make of a file.
type Use int

// The uses.
const (
	// Unrelated is a file to be read as it stands.
	Unrelated Use = iota
	// Input is a file that counts only through what is built from it.
	Input
	// Unlisted is a file beside a kustomization, that none lists.
	Unlisted
)

// UseOf is complete once every overlay has been built.
func (r *Repository) UseOf(name string) Use {
	if len(r.folders) == 0 {
		return Unrelated
	}
	path := realPath(name)
	_, read := r.texts[path]
	switch beside := r.folders[realPath(filepath.Dir(name))]; {
	case r.broken[path] != nil || r.chartValues[path]:
		return Unrelated
	case read:
		return Input
	case beside != nil && beside.marks != nil:
		return Unlisted
	}
	return Unrelated
}

// Object is one that was built.
type Object struct {
	Root *yaml.Node
	// Origin is where it is first written.
	Origin Place
	item   *item
	places map[*yaml.Node]Place
}

// ErrMemory means that a build was given up and is still running, so the program must end.
var ErrMemory = errors.New("building it is over the limit of 256 MiB of memory")

// Build yields the objects that `kustomize build` gives, in any order. If it ends with an
// error, which is a [*Problem] or [ErrMemory], the objects before that are to be dropped.
func (o *Overlay) Build() iter.Seq2[*Object, error] { return o.build(batchSize) }

// Texts returns the objects, patches and values that the overlay is made from, even if it cannot be built.
func (o *Overlay) Texts() (texts []string) {
	reached := map[*folder]bool{}
	o.folder.reach(reached)
	for f := range reached {
		for _, d := range f.documents {
			texts = append(texts, d.text)
		}
		for _, p := range f.patches {
			texts = append(texts, p.Patch.Patch)
		}
		for _, text := range f.values {
			texts = append(texts, string(text))
		}
	}
	return texts
}

func kustomizationsIn(dir string) []string {
	var names []string
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			names = append(names, name)
		}
	}
	return names
}

// realPath is absolute, and has no links if the file exists.
func realPath(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}
