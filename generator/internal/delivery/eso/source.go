// Package eso works out which ExternalSecrets read which keys, and refreshes them.
//
// A source is one of our Secrets. A consumer is an ExternalSecret that reads a
// source through a store, and its copy is the Secret that External Secrets
// Operator (the operator) writes for it. The operator's own word for a copy is
// "target", which in secretseed means a service that learns a password.
package eso

import (
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// Source is a Secret of our namespace as a pass left it. In a dry run it is
// the Secret as the pass found it, and Changed says what would change.
type Source struct {
	Name   string
	Exists bool
	Labels map[string]string
	Values map[string]state.Value
	// ChangedAt is when its data was last written, by anyone: in whole seconds,
	// on the API server's clock.
	ChangedAt time.Time
	// Changed names the keys whose values this pass wrote or removed, or would.
	Changed []string
	// Waiting names the declared external and derived keys that are absent.
	Waiting []string
	// Lost names the keys that are blocked as lost. No consumer that reads one is prompted.
	Lost []string
}
