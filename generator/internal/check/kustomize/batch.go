package kustomize

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// batchSize is the number of objects at which a batch is full, and maxBatch the most that may have to be built together.
	batchSize = 32
	maxBatch  = 2000

	// Kustomize keeps an annotation with this prefix through any patch. It has numberPrefix and the item's number.
	numberAnnotation = "internal.config.kubernetes.io/secretseed"
	numberPrefix     = "item-"
	numberSlot       = numberPrefix + "secretseed-number"
)

// batch is a part of a tree that is built in one run of the library.
type batch struct {
	// items is true for those that are the batch's own, and false for those that it only reads.
	items    map[*item]bool
	branches map[*branch]*share
}

// share is what a batch has of one branch.
type share struct {
	items []*item
	bases []*branch
	// patches has indexes, in any order and perhaps twice.
	patches []int
}

func (o *Overlay) build(size int) iter.Seq2[*Object, error] {
	return func(yield func(*Object, error) bool) {
		t, problem := newTree(o.folder)
		if problem != nil {
			yield(nil, problem)
			return
		}
		for b := range t.batches(size) {
			if len(b.items) > maxBatch {
				yield(nil, o.folder.overLimit("%d objects that depend on each other", maxBatch))
				return
			}
			built, err := run(newDisk(o.reader, b), t.root)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, root := range built {
				if object := t.object(root, b); object != nil && !yield(object, nil) {
					return
				}
			}
		}
	}
}

// batches gives each item to one batch. There is always at least one.
func (t *tree) batches(size int) iter.Seq[*batch] {
	return func(yield func(*batch) bool) {
		taken := map[*item]bool{}
		for rest, first := t.items, true; first || len(rest) > 0; first = false {
			b := &batch{items: map[*item]bool{}, branches: map[*branch]*share{}}
			b.enter(t.root)
			for _, it := range t.everywhere {
				b.add(it)
			}
			for own := 0; len(rest) > 0 && (own < size || taken[rest[0]]); rest = rest[1:] {
				if taken[rest[0]] {
					continue
				}
				b.add(rest[0])
				for _, it := range *rest[0].group {
					b.items[it], taken[it], own = true, true, own+1
				}
			}
			if !yield(b) {
				return
			}
		}
	}
}

// add brings in an item, with all that is needed to build it.
func (b *batch) add(it *item) {
	if _, has := b.items[it]; has {
		return
	}
	for _, member := range *it.group {
		b.items[member] = false
	}
	for _, member := range *it.group {
		s := b.enter(member.branch)
		s.items = append(s.items, member)
		for _, p := range member.patches {
			patched := b.enter(p.branch)
			patched.patches = append(patched.patches, p.index)
		}
	}
}

func (b *batch) enter(br *branch) *share {
	if s := b.branches[br]; s != nil {
		return s
	}
	s := &share{patches: slices.Clone(br.general)}
	b.branches[br] = s
	if br.parent != nil {
		if above := b.enter(br.parent); !br.isComponent {
			above.bases = append(above.bases, br)
		}
	}
	for _, component := range br.components {
		b.enter(component)
	}
	for _, source := range br.sources {
		b.add(source)
	}
	return s
}

// object returns nil for one that is another batch's own.
func (t *tree) object(root *yaml.Node, b *batch) *Object {
	number, err := strconv.Atoi(strings.TrimPrefix(textAt(root, "metadata", "annotations", numberAnnotation), numberPrefix))
	if err == nil && number >= 0 && number < len(t.items) {
		// A replacement can copy another object's annotations.
		if it := t.items[number]; len(it.marks()) > 0 && (it.kind == "" || it.kind == textAt(root, "kind")) {
			if own, has := b.items[it]; has && !own {
				return nil
			}
			return &Object{Root: root, Origin: it.marks()[0].start, item: it}
		}
	}
	return &Object{Root: root, Origin: Place{t.root.file, 1}, item: &item{branch: t.root}}
}

func (it *item) tag() string { return numberPrefix + strconv.Itoa(it.number) }
