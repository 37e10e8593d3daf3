package state

import (
	"slices"
	"time"
)

// Copy is a Secret into which External Secrets Operator copies a key that has
// changed. It is recorded with the change, so that the pods that read it are still
// found if its ExternalSecret is deleted or edited meanwhile.
type Copy struct {
	// Consumer names the ExternalSecret, which is in the same namespace, or the tool that
	// mirrors the Secret. It is empty for one of our own Secrets that a pod reads directly.
	Consumer string `json:"consumer,omitempty"`
	// Namespace is empty in the record that our Secret of that Name has mirrors somewhere.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Keys names, in order, the keys of the copy that the change affects. It is empty for all of them.
	Keys []string `json:"keys,omitempty"`
	// Synced is the time of the first sync that was seen after the change, in whole
	// seconds on the API server's clock. It is zero until then.
	Synced time.Time `json:"synced,omitzero"`
	// Cached is true while nodes may give the old value to new pods, because the copy was immutable.
	Cached bool `json:"cached,omitempty"`
	// Restarted names the workloads that were restarted for it, as KIND/NAME. None is restarted twice.
	Restarted []string `json:"restarted,omitempty"`
}

// Equal reports whether the two say the same.
func (c Copy) Equal(other Copy) bool {
	return c.Consumer == other.Consumer && c.Namespace == other.Namespace && c.Name == other.Name && c.Cached == other.Cached &&
		slices.Equal(c.Keys, other.Keys) && c.Synced.Equal(other.Synced) && slices.Equal(c.Restarted, other.Restarted)
}
