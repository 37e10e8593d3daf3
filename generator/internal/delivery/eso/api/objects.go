// Package api has the parts of External Secrets Operator's objects that
// secretseed needs, and reads them from a cluster. The
// versions v1 and v1beta1 agree on all of these parts.
//
// A field tagged `manifest:"-"` is read only from a cluster, and one
// tagged `manifest:"templated"` may hold "{{".
package api

import (
	"strings"

	"github.com/secretseed/secretseed/generator/internal/kube"
)

// Group is the API group of External Secrets Operator.
const Group = "external-secrets.io"

// The kinds of the Group that secretseed reads.
const (
	KindExternalSecret        = "ExternalSecret"
	KindClusterExternalSecret = "ClusterExternalSecret"
	KindSecretStore           = "SecretStore"
	KindClusterSecretStore    = "ClusterSecretStore"
	KindPushSecret            = "PushSecret"
)

// Objects is what a cluster or a set of manifests holds.
type Objects struct {
	ExternalSecrets        []*ExternalSecret
	ClusterExternalSecrets []*ClusterExternalSecret
	Stores                 []*Store
	Namespaces             []*kube.Namespace
	Roles                  []*kube.Role
	Bindings               []*kube.Binding
}

// Place is where a mapping starts in a manifest. It is zero for an object from a cluster.
type Place struct {
	File string
	Line int
}

// Condition is an entry of an object's status.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Conditions are the entries of an object's status.
type Conditions []Condition

// Ready returns the Ready condition, which is zero until a controller has seen the object.
func (cs Conditions) Ready() Condition {
	for _, c := range cs {
		if c.Type == "Ready" {
			return c
		}
	}
	return Condition{}
}

// True reports whether the condition holds.
func (c Condition) True() bool { return c.Status == "True" }

// String gives the reason and the message.
func (c Condition) String() string {
	if c.Status == "" {
		return "External Secrets Operator has not looked at it yet"
	}
	return strings.Trim(c.Reason+": "+c.Message, ": ")
}

// Selector is a label selector.
type Selector struct {
	MatchLabels      map[string]string `json:"matchLabels"`
	MatchExpressions []struct {
		Key      string   `json:"key"`
		Operator string   `json:"operator" oneOf:"In NotIn Exists DoesNotExist"`
		Values   []string `json:"values"`
	} `json:"matchExpressions"`
}
