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

// Rotates reports whether a rotation of the Secret would change any key.
func (s *Secret) Rotates() bool {
	return slices.ContainsFunc(s.Keys, func(k *Key) bool { return k.Rotate })
}

// Roots names the Secret's root certificates whose private keys are among those.
func (s *Secret) Roots(keys []string) []string {
	var roots []string
	for _, key := range s.Keys {
		if key.isRootCA() && slices.Contains(keys, key.Inputs[0].Key) {
			roots = append(roots, key.Name)
		}
	}
	return roots
}

// SaysNoOverlap reports whether the Secret has `overlap: none`, which lets a change end a value that pods hold.
func (s *Secret) SaysNoOverlap() bool { return s.Rotation != nil && s.Rotation.NoOverlap }

// Pinned names the Secret's pinned certificates that are among those keys, or whose private keys are.
func (s *Secret) Pinned(keys []string) []string {
	var pinned []string
	for _, key := range s.Keys {
		if key.Certificate != nil && key.Certificate.Pinned && (slices.Contains(keys, key.Name) || slices.Contains(keys, key.Inputs[0].Key)) {
			pinned = append(pinned, key.Name)
		}
	}
	return pinned
}
