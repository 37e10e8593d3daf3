// Package api has the parts of External Secrets Operator's objects that
// secretseed needs, and reads them from a cluster. The
// versions v1 and v1beta1 agree on all of these parts.
//
// A field tagged `manifest:"-"` is read only from a cluster, and one
// tagged `manifest:"templated"` may hold "{{".
package api

import (
	"strings"
	"time"
)

// Group is the API group of External Secrets Operator.
const Group = "external-secrets.io"

// RBACGroup is the API group of roles and their bindings.
const RBACGroup = "rbac.authorization.k8s.io"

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
	Namespaces             []*Namespace
	Roles                  []*Role
	Bindings               []*Binding
}

// Place is where a mapping starts in a manifest. It is zero for an object from a cluster.
type Place struct {
	File string
	Line int
}

// Meta is an object's metadata.
type Meta struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace"`
	Labels            map[string]string `json:"labels"`
	OwnerReferences   []Owner           `json:"ownerReferences"`
	Annotations       map[string]string `json:"annotations" manifest:"-"`
	Generation        int64             `json:"generation" manifest:"-"`
	ResourceVersion   string            `json:"resourceVersion" manifest:"-"`
	CreationTimestamp time.Time         `json:"creationTimestamp" manifest:"-"`
	DeletionTimestamp time.Time         `json:"deletionTimestamp" manifest:"-"`
	ManagedFields     []struct {
		Subresource string    `json:"subresource"`
		Time        time.Time `json:"time"`
	} `json:"managedFields" manifest:"-"`
}

// StatusWritten is when the object's status last changed, in whole seconds on
// the API server's clock. It is zero if the server keeps no such record.
func (m *Meta) StatusWritten() time.Time {
	var last time.Time
	for _, f := range m.ManagedFields {
		if f.Subresource == "status" && f.Time.After(last) {
			last = f.Time
		}
	}
	return last
}

// Controller names the object that manages this one, and is zero if none does.
func (m *Meta) Controller() TypedName { return controllerAmong(m.OwnerReferences) }

// Owner is an entry of ownerReferences.
type Owner struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Controller bool   `json:"controller" manifest:"-"`
}

func controllerAmong(owners []Owner) TypedName {
	for _, owner := range owners {
		if owner.Controller {
			return TypedName{Kind: owner.Kind, Name: owner.Name}
		}
	}
	return TypedName{}
}

// TypedName refers to an object.
type TypedName struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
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

// Namespace is read for its labels.
type Namespace struct {
	Metadata Meta `json:"metadata"`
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
