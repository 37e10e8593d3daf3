package delivery

import (
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/specs"
)

// Source is one of our Secrets, as those who read it see it.
type Source = eso.Source

// NewSource describes a Secret. stored is nil if it does not
// exist, and changed names the keys whose values a pass wrote or removed.
func NewSource(declared *specs.Secret, stored *kube.Secret, changed []string) Source {
	s := Source{Name: declared.Name, Changed: slices.Compact(slices.Sorted(slices.Values(changed)))}
	if stored != nil {
		s.Exists, s.Labels, s.Values, s.ChangedAt = true, stored.Labels, stored.Values, stored.ChangedAt
		s.CreatedAt, s.Annotations = stored.CreatedAt, mirrorAnnotations(stored.Annotations)
	}
	for _, key := range declared.Keys {
		if s.Values[key.Name].Empty() && (key.Type == specs.TypeExternal || key.Type.Derived()) {
			s.Waiting = append(s.Waiting, key.Name)
		}
	}
	return s
}
