package kustomize

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The library does not keep track of lines. So each part of a built object is
// looked up, by a hash of its content, in the texts that may have given it.

// marks says on which lines a text has each of its values, lists and mappings.
type marks struct {
	start Place
	list  []mark
}

type mark struct {
	hash uint64
	line int
}

func compareMarks(a, b mark) int {
	return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.line, b.line))
}

var seed = maphash.MakeSeed()

func hashText(text string) uint64 { return maphash.String(seed, text) }

// hashField tells a value from the same one in another field.
func hashField(name, value *yaml.Node) uint64 {
	return maphash.Comparable(seed, [2]string{name.Value, value.Value})
}

// hashTree calls visit for n and each node under it. The order of a mapping's fields does not count.
func hashTree(n *yaml.Node, visit func(*yaml.Node, uint64)) uint64 {
	hash := hashText(n.Value)
	var key uint64
	for i, child := range n.Content {
		switch inner := hashTree(child, visit); {
		case n.Kind != yaml.MappingNode:
			hash = maphash.Comparable(seed, [2]uint64{hash, inner})
		case i%2 == 0:
			key = inner
		default:
			hash += maphash.Comparable(seed, [2]uint64{key, inner})
		}
	}
	visit(n, hash)
	return hash
}

// marksOf is for a document in a text that follows the line after.
func marksOf(root *yaml.Node, after Place) *marks {
	m := &marks{start: Place{after.File, after.Line + root.Line}}
	hashTree(root, func(n *yaml.Node, hash uint64) {
		m.list = append(m.list, mark{hash, after.Line + n.Line})
		for i := 1; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if value := n.Content[i]; value.Kind == yaml.ScalarNode {
				m.list = append(m.list, mark{hashField(n.Content[i-1], value), after.Line + value.Line})
			}
		}
	})
	return m.sorted()
}

// addAssignment marks the value in KEY=VALUE.
func (m *marks) addAssignment(text string, line int) {
	if _, value, ok := strings.Cut(text, "="); ok {
		m.list = append(m.list, mark{hashText(strings.Trim(value, "\"'\r")), line})
	}
}

func (m *marks) sorted() *marks {
	slices.SortFunc(m.list, compareMarks)
	return m
}

// find returns the first place with that content from the line on, or else the last one before it.
func (m *marks) find(hash uint64, line int) (Place, bool) {
	i, _ := slices.BinarySearchFunc(m.list, mark{hash, line}, compareMarks)
	for _, i := range []int{i, i - 1} {
		if i >= 0 && i < len(m.list) && m.list[i].hash == hash {
			return Place{m.start.File, m.list[i].line}, true
		}
	}
	return Place{}, false
}

// marks returns those of the text that the item starts from.
func (it *item) marks() []*marks {
	switch {
	case it.document != nil:
		return []*marks{it.document.marks}
	case it.generator != nil:
		return it.generator.marks
	}
	return nil
}

// Place returns the line to edit for a node of the object: that of the patch or the replacement
// that last set it, or else its own. If that is not known, it is the line of something around it.
func (o *Object) Place(n *yaml.Node) Place {
	if o.places == nil {
		t := newTracer(o.item)
		hashTree(o.Root, func(n *yaml.Node, hash uint64) { t.hashes[n] = hash })
		t.record(o.Root, o.Origin)
		o.places = t.places
	}
	return cmp.Or(o.places[n], o.Origin)
}

// tracer finds the places of one object's nodes.
type tracer struct {
	// origin is the object's own text. texts has that too, among the others, the likeliest first.
	origin, texts []*marks
	// changes has the same with the object's own text last, for a value that was not written there.
	changes []*marks
	hashes  map[*yaml.Node]uint64
	places  map[*yaml.Node]Place
}

func newTracer(it *item) *tracer {
	t := &tracer{origin: it.marks(), hashes: map[*yaml.Node]uint64{}, places: map[*yaml.Node]Place{}}
	for _, p := range slices.Backward(it.patches) {
		t.texts = append(t.texts, p.branch.patches[p.index].marks)
	}
	var edits []*marks
	for b := it.branch; b != nil; b = b.parent {
		edits = slices.Concat(b.edits, edits)
	}
	t.texts, t.changes = slices.Concat(t.texts, t.origin, edits), slices.Concat(t.texts, edits, t.origin)
	return t
}

func (t *tracer) record(n *yaml.Node, place Place) {
	t.places[n] = place
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 && child.Kind == yaml.ScalarNode {
			inField, _ := t.find(t.texts, hashField(n.Content[i-1], child), place)
			if inField == (Place{}) {
				inField, _ = t.find(t.changes, t.hashes[child], place)
			}
			t.places[child] = cmp.Or(inField, place)
			continue
		}
		t.record(child, t.locate(child, place))
	}
}

// locate looks for n as a whole, then for a value in it that was changed, and then for any value in it.
func (t *tracer) locate(n *yaml.Node, around Place) Place {
	if place, found := t.find(t.texts, t.hashes[n], around); found {
		return place
	}
	var unchanged Place
	for i := 1; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		value := n.Content[i]
		if value.Kind != yaml.ScalarNode {
			continue
		}
		if place, found := t.find(t.origin, hashField(n.Content[i-1], value), around); found {
			unchanged = cmp.Or(unchanged, place)
		} else if place, found := t.find(t.changes, t.hashes[value], around); found {
			return place
		}
	}
	if unchanged == (Place{}) {
		return t.locateWrapper(n, around)
	}
	return unchanged
}

// locateWrapper gives a mapping with no value of its own, such as an entry of dataFrom, the place of the one in it that was changed.
func (t *tracer) locateWrapper(n *yaml.Node, around Place) Place {
	for i := 1; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if _, written := t.find(t.origin, t.hashes[n.Content[i]], around); !written && n.Content[i].Kind == yaml.MappingNode {
			return t.locate(n.Content[i], around)
		}
	}
	return around
}

func (t *tracer) find(texts []*marks, hash uint64, around Place) (Place, bool) {
	for _, m := range texts {
		from := 0
		if m.start.File == around.File {
			from = around.Line
		}
		if place, found := m.find(hash, from); found {
			return place, true
		}
	}
	return Place{}, false
}
