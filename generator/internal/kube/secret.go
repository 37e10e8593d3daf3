package kube

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// Secret is a Kubernetes Secret whose values cannot be printed by accident.
// Its maps may be shared with others: to change one, use [Secret.Clone].
type Secret struct {
	Name string
	// ResourceVersion is empty for a Secret that is yet to be created.
	ResourceVersion string
	Type            string
	Immutable       bool
	Labels          map[string]string
	Annotations     map[string]string
	Values          state.Values
	// ChangedAt is the last write by anyone who wrote to its data, on the server's clock.
	ChangedAt time.Time
	CreatedAt time.Time
	// WrittenByOthers names the keys whose values secretseed was not the one to write.
	WrittenByOthers []string
	// OnlyMetadata is for a write that changes no value. It leaves ChangedAt as it is,
	// so that copies and pods do not seem out of date. It is not stored.
	OnlyMetadata bool

	uid        types.UID
	owners     []metav1.OwnerReference
	finalizers []string
}

// Clone returns a copy whose maps are not nil and can be written to.
func (s *Secret) Clone() *Secret {
	clone := *s
	clone.Labels, clone.Annotations = writable(s.Labels), writable(s.Annotations)
	clone.Values = s.Values.With(nil)
	return &clone
}

func writable(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return maps.Clone(m)
}

// Reference returns just enough of the Secret to post an Event on it.
func (s *Secret) Reference() *Secret { return &Secret{Name: s.Name, uid: s.uid} }

// Same reports whether two Secrets have the same values, labels and annotations.
func (s *Secret) Same(other *Secret) bool {
	return maps.EqualFunc(s.Values, other.Values, state.Value.Equal) &&
		maps.Equal(s.Labels, other.Labels) && maps.Equal(s.Annotations, other.Annotations)
}

// Controller names the object that controls the Secret, as "Kind name", or is empty.
func (s *Secret) Controller() string {
	for _, owner := range s.owners {
		if owner.Controller != nil && *owner.Controller {
			return owner.Kind + " " + owner.Name
		}
	}
	return ""
}

// DeletedWith names an object that the Secret has an ownerReference to, as "Kind name", or is empty.
func (s *Secret) DeletedWith() string {
	if len(s.owners) == 0 {
		return ""
	}
	return s.owners[0].Kind + " " + s.owners[0].Name
}

// FromManifest converts a Secret that is not bound to any cluster.
func FromManifest(m *corev1.Secret) *Secret {
	values := make(state.Values, len(m.Data))
	for key, v := range m.Data {
		values[key] = state.NewValue(v)
	}
	return &Secret{
		Name: m.Name, Type: string(m.Type), Immutable: m.Immutable != nil && *m.Immutable,
		Labels: m.Labels, Annotations: m.Annotations, Values: values,
	}
}

// Manifest converts the Secret, without what binds it to a cluster.
func (s *Secret) Manifest(namespace string) *corev1.Secret {
	m := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.Name, Labels: s.Labels, Annotations: s.Annotations},
		Type:       corev1.SecretType(s.Type),
		Data:       make(map[string][]byte, len(s.Values)),
	}
	if s.Immutable {
		m.Immutable = new(true)
	}
	for key, v := range s.Values {
		m.Data[key] = v.Bytes()
	}
	return m
}

func fromStored(m *corev1.Secret) *Secret {
	s := FromManifest(m)
	s.ResourceVersion, s.uid, s.owners, s.finalizers = m.ResourceVersion, m.UID, m.OwnerReferences, m.Finalizers
	s.CreatedAt, s.ChangedAt, s.WrittenByOthers = m.CreationTimestamp.UTC(), changedAt(m), writtenByOthers(m)
	return s
}

// writtenByOthers goes by the field managers: whoever changes a value takes its key from all others.
func writtenByOthers(m *corev1.Secret) (keys []string) {
	for _, entry := range m.ManagedFields {
		if entry.Manager == patchManager || !ownsData(entry) {
			continue
		}
		for _, part := range []string{"f:data", "f:stringData"} {
			gjson.GetBytes(entry.FieldsV1.GetRawBytes(), part).ForEach(func(field, _ gjson.Result) bool {
				if key, ok := strings.CutPrefix(field.Str, "f:"); ok {
					keys = append(keys, key)
				}
				return true
			})
		}
	}
	slices.Sort(keys)
	return keys
}

func changedAt(m *corev1.Secret) time.Time {
	at := m.CreationTimestamp.Time
	for _, entry := range m.ManagedFields {
		if entry.Time != nil && entry.Time.After(at) && ownsData(entry) {
			at = entry.Time.Time
		}
	}
	return at.UTC()
}

func ownsData(entry metav1.ManagedFieldsEntry) bool {
	if entry.FieldsV1 == nil {
		return false
	}
	fields := entry.FieldsV1.GetRawBytes()
	return bytes.Contains(fields, []byte(`"f:data"`)) || bytes.Contains(fields, []byte(`"f:stringData"`))
}

// toStored leaves out managedFields, which tells the server to keep them.
func (s *Secret) toStored(namespace string) *corev1.Secret {
	m := s.Manifest(namespace)
	m.ResourceVersion, m.UID, m.OwnerReferences, m.Finalizers = s.ResourceVersion, s.uid, s.owners, s.finalizers
	return m
}
