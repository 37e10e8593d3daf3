package specs

import "slices"

// Target returns the service that must learn the Secret's new values, or nil.
func (s *Secret) Target() *Target {
	if s.Rotation == nil {
		return nil
	}
	return s.Rotation.Target
}

// SaysNoTarget reports whether the Secret has `target: none`.
func (s *Secret) SaysNoTarget() bool { return s.Rotation != nil && s.Rotation.NoTarget }

// Targets reports whether the Secret's target must learn that key's values.
func (s *Secret) Targets(key string) bool {
	target := s.Target()
	return target != nil && (slices.Contains(target.Keys, key) || key == target.AccountKey)
}

// Overlaps reports whether the Secret's old values are to stay valid after a change.
func (s *Secret) Overlaps() bool { return s.Rotation != nil && s.Rotation.Overlap > 0 }

// Roots names the Secret's root certificates whose private keys are among those.
func (s *Secret) Roots(keys []string) []string {
	var roots []string
	for _, key := range s.Keys {
		if c := key.Certificate; c != nil && c.IsCA && c.Issuer == nil && slices.Contains(keys, key.Inputs[0].Key) {
			roots = append(roots, key.Name)
		}
	}
	return roots
}
