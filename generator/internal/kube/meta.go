package kube

import (
	"context"
	"strings"
	"time"
)

// Manifests are decoded into these types too. A field tagged `manifest:"-"` is read only from a cluster.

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

// Written is when anyone last wrote to the object, as far as the server keeps a record. It may be zero.
func (m *Meta) Written() time.Time {
	var last time.Time
	for _, f := range m.ManagedFields {
		if f.Time.After(last) {
			last = f.Time
		}
	}
	return last
}

// Controller names the object that manages this one, and is zero if none does.
func (m *Meta) Controller() TypedName { return controllerAmong(m.OwnerReferences) }

// Owner is an entry of ownerReferences.
type Owner struct {
	APIVersion string `json:"apiVersion" manifest:"-"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Controller bool   `json:"controller" manifest:"-"`
}

// qualifiedKind adds the group to a kind that only has the name of a Workload's, such as OpenKruise's StatefulSet.
func (o Owner) qualifiedKind() string {
	group, _, _ := strings.Cut(o.APIVersion, "/")
	if known, _, _ := strings.Cut(workloadVersions[o.Kind], "/"); known != "" && group != "" && group != known {
		return o.Kind + "." + group
	}
	return o.Kind
}

func controllerAmong(owners []Owner) TypedName {
	for _, owner := range owners {
		if owner.Controller {
			return TypedName{Kind: owner.qualifiedKind(), Name: owner.Name}
		}
	}
	return TypedName{}
}

// TypedName refers to an object.
type TypedName struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Namespace is read for its labels.
type Namespace struct {
	Metadata Meta `json:"metadata"`
}

// Namespaces lists every namespace.
func (c *Client) Namespaces(ctx context.Context) ([]*Namespace, error) {
	return ListAll[Namespace](ctx, c, Collection{Path: CorePath, Resource: "namespaces"})
}
