// Package eso works out which ExternalSecrets read which keys, and refreshes them.
//
// A source is one of our Secrets. A consumer is an ExternalSecret that reads a
// source through a store, and its copy is the Secret that External Secrets
// Operator (the operator) writes for it. The operator's own word for a copy is
// "target", which in secretseed means a service that learns a password.
package eso

import (
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// Finder looks for the operator in one cluster.
type Finder = api.Finder

// ErrNotInstalled means that the cluster has no operator.
var ErrNotInstalled = api.ErrNotInstalled

// The kinds of consumer.
const (
	KindConsumer = api.KindExternalSecret
	KindPush     = api.KindPushSecret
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
	CreatedAt time.Time
	// Annotations are only those that let another tool mirror it.
	Annotations map[string]string
	// Changed names the keys whose values this pass wrote or removed, or would.
	Changed []string
	// Waiting names the declared external and derived keys that are absent.
	Waiting []string
	// Lost names the keys that are blocked as lost. No consumer that reads one is prompted.
	Lost []string
}
