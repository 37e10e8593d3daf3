package kube

import (
	"encoding/binary"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// Packed is a Secret in a list, which may have 100,000. All its texts are in one
// string, which halves its memory and leaves the garbage collector little to follow.
type Packed struct {
	// texts has the name, resourceVersion, type and uid, then the annotations, and then
	// the data. Each text comes after its length. It is a Value, so that it cannot be printed.
	texts       state.Value
	annotations int
	labels      map[string]string
	// createdAt and changedAt are Unix seconds, as fine as the server keeps them.
	createdAt, changedAt int64
	// rare is nil for most.
	rare *rareParts
}

type rareParts struct {
	immutable  bool
	owners     []metav1.OwnerReference
	finalizers []string
	byOthers   []string
}

// lengthSize is the bytes of a text's length.
const lengthSize = 4

// packer packs the Secrets of one list.
type packer struct {
	buffer []byte
	// labels are those of the last Secret. Most have the same, and share the map.
	labels map[string]string
}

func (k *packer) pack(m *corev1.Secret) *Packed {
	b := k.buffer[:0]
	for _, text := range []string{m.Name, m.ResourceVersion, string(m.Type), string(m.UID)} {
		b = appendText(b, text)
	}
	for key, text := range m.Annotations {
		b = appendText(appendText(b, key), text)
	}
	for key, value := range m.Data {
		b = appendText(appendText(b, key), value)
	}
	if k.buffer = b; !maps.Equal(k.labels, m.Labels) {
		k.labels = maps.Clone(m.Labels)
	}
	p := &Packed{
		texts: state.NewValue(b), annotations: len(m.Annotations), labels: k.labels,
		createdAt: m.CreationTimestamp.Unix(), changedAt: changedAt(m).Unix(),
	}
	immutable, byOthers := m.Immutable != nil && *m.Immutable, writtenByOthers(m)
	if immutable || m.OwnerReferences != nil || m.Finalizers != nil || byOthers != nil {
		p.rare = &rareParts{immutable, m.OwnerReferences, m.Finalizers, byOthers}
	}
	return p
}

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(binary.LittleEndian.AppendUint32(b, uint32(len(text))), text...) //nolint:gosec // An object is far smaller than 4 GiB.
}

// textReader has the texts that are still to be read.
type textReader string

func (r *textReader) next() string {
	end := lengthSize + int(binary.LittleEndian.Uint32([]byte((*r)[:lengthSize])))
	text := (*r)[lengthSize:end]
	*r = (*r)[end:]
	return string(text)
}

// Unpack returns the Secret, or nil if p is nil. Its values share p's memory.
func (p *Packed) Unpack() *Secret {
	if p == nil {
		return nil
	}
	r := textReader(p.texts.Reveal())
	s := &Secret{
		// The version outlives a companion, and must not keep the rest in memory.
		Name: r.next(), ResourceVersion: strings.Clone(r.next()), Type: r.next(), uid: types.UID(r.next()),
		Labels: p.labels, Annotations: make(map[string]string, p.annotations), Values: state.Values{},
		CreatedAt: time.Unix(p.createdAt, 0).UTC(), ChangedAt: time.Unix(p.changedAt, 0).UTC(),
	}
	for range p.annotations {
		key := r.next()
		s.Annotations[key] = r.next()
	}
	for r != "" {
		key := r.next()
		s.Values[key] = state.TextValue(r.next())
	}
	if p.rare != nil {
		s.Immutable, s.owners, s.finalizers, s.WrittenByOthers = p.rare.immutable, p.rare.owners, p.rare.finalizers, p.rare.byOthers
	}
	return s
}
