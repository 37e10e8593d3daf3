package state

import "maps"

// Undeclared is all that a Secret has and its spec does not say. With it, a deleted Secret comes back as it was.
type Undeclared struct {
	// Type is empty for Opaque.
	Type        string            `json:"type,omitempty"`
	Immutable   bool              `json:"immutable,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Writer names the controller that writes the Secret, if one does.
	Writer string `json:"writer,omitempty"`
	// Bundle has the undeclared keys, and Records describes those that a spec once declared.
	Bundle
	Records map[string]KeyRecord `json:"keys,omitempty"`
}

// Equal reports whether the two say the same.
func (u Undeclared) Equal(other Undeclared) bool {
	return u.Type == other.Type && u.Immutable == other.Immutable && u.Writer == other.Writer &&
		maps.Equal(u.Labels, other.Labels) && maps.Equal(u.Annotations, other.Annotations) &&
		maps.EqualFunc(u.Values, other.Values, Value.Equal) && maps.Equal(u.Records, other.Records)
}

// IsZero keeps an empty one out of the JSON.
func (u Undeclared) IsZero() bool { return u.Equal(Undeclared{}) }

// SetUndeclared follows the Secret, whose values are published. A value that
// someone has replaced or removed there stays as its key's previous one.
func (c *Companion) SetUndeclared(u Undeclared, published Values) {
	for key, old := range c.Undeclared.Values {
		if !old.Equal(u.Values[key]) && !old.Equal(published[key]) && !old.Equal(c.Current.Values[key]) {
			c.Previous.Values = c.Previous.Values.With(Values{key: old})
		}
	}
	c.Undeclared = u
}

// dropPreviousUndeclared makes room by forgetting what others have removed. It reports whether there was anything.
func (c *Companion) dropPreviousUndeclared() bool {
	before := len(c.Previous.Values)
	c.Previous.Values = c.Previous.Values.Only(c.Current.Values.Keys())
	return len(c.Previous.Values) < before
}
