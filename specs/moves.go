package specs

import (
	"maps"
	"slices"
)

// MovedFromSecrets names the other Secrets that its keys are moved from.
func (s *Secret) MovedFromSecrets() (names []string) {
	for _, key := range s.Keys {
		if from := key.MovedFrom; from != nil && from.Secret != s.Name && !slices.Contains(names, from.Secret) {
			names = append(names, from.Secret)
		}
	}
	return names
}

// MoveOrigins names, in order, the Secrets that the spec's keys are moved from. The spec may be nil.
func (s *Spec) MoveOrigins() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.movedFrom))
}

// Heirs returns the other Secrets that have a key which is moved from that Secret. It need not be declared.
func (s *Spec) Heirs(name string) []*Secret {
	return slices.DeleteFunc(slices.Clone(s.movedFrom[name]), func(heir *Secret) bool { return heir.Name == name })
}

// HeirsOfKey returns the Secrets that have a key which is moved from that one. Its own Secret may be among them.
func (s *Spec) HeirsOfKey(from Ref) []*Secret {
	takesIt := func(key *Key) bool { return key.MovedFrom != nil && *key.MovedFrom == from }
	return slices.DeleteFunc(slices.Clone(s.movedFrom[from.Secret]), func(heir *Secret) bool { return !slices.ContainsFunc(heir.Keys, takesIt) })
}

func (s *Spec) indexMoves() {
	s.movedFrom = map[string][]*Secret{}
	for _, secret := range s.Secrets {
		for _, key := range secret.Keys {
			if from := key.MovedFrom; from != nil && !slices.Contains(s.movedFrom[from.Secret], secret) {
				s.movedFrom[from.Secret] = append(s.movedFrom[from.Secret], secret)
			}
		}
	}
}
