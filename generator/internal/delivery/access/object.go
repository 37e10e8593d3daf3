package access

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// The kinds that are kept, besides the operator's two.
const (
	kindAccount = "ServiceAccount"
	kindRole    = "Role"
	kindBinding = "RoleBinding"
)

// The chart's admission policies go by these labels.
const (
	// storeLabel names the shared store of the release that an object belongs to, and readerLabel the namespace that it serves.
	storeLabel  = "secretseed.dev/store"
	readerLabel = api.ReaderLabel
	// copyLabel is on each copy. A policy refuses to add it to a Secret whose values would change.
	copyLabel = "secretseed.dev/copy"
	// managedLabel is the operator's. A policy refuses to let it add that to an existing Secret, for a copy.
	managedLabel = "reconcile.external-secrets.io/managed"
)

// ledgerAnnotation has a namespace's [ledger], on its Role and its store.
const ledgerAnnotation = "secretseed.dev/seen"

// formerlyAnnotation is on a ClusterExternalSecret that has gone over to another Secret. It has those before, and until when.
const formerlyAnnotation = "secretseed.dev/formerly"

// object is one of any kind that is kept. It has the fields that decide who gets what, so that the server's defaults do not count as edits.
type object struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	content
}

type content struct {
	Automount *bool               `json:"automountServiceAccountToken,omitempty"`
	Rules     []rbacv1.PolicyRule `json:"rules,omitempty"`
	RoleRef   rbacv1.RoleRef      `json:"roleRef,omitzero"`
	Subjects  []rbacv1.Subject    `json:"subjects,omitempty"`
	Spec      operatorSpec        `json:"spec,omitzero"`
}

// sameJSON compares what the API server would be sent, in which an empty field is the same as none.
func sameJSON[T content | externalSecretSpec](one, other T) bool {
	a, errA := json.Marshal(one)
	b, errB := json.Marshal(other)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// grantedNames are the Secrets that a Role names. It may be nil.
func (o *object) grantedNames() (names []string) {
	if o != nil {
		for _, rule := range o.Rules {
			names = append(names, rule.ResourceNames...)
		}
	}
	return names
}

// copied is the Secret that a ClusterExternalSecret of ours copies.
func (o *object) copied() string { return cmp.Or(o.Spec.Child.secrets()...) }

// formerly has the Secrets that it copied before, and until when.
func (o *object) formerly() map[string]time.Time {
	until := map[string]time.Time{}
	for words := strings.Fields(o.Metadata.Annotations[formerlyAnnotation]); len(words) > 1; words = words[2:] {
		until[words[0]], _ = time.Parse(time.RFC3339, words[1]) // If that was edited, any pod counts.
	}
	return until
}

// operatorSpec is that of a ClusterSecretStore, or of a ClusterExternalSecret.
type operatorSpec struct {
	Controller string      `json:"controller,omitempty"`
	Conditions []condition `json:"conditions,omitempty"`
	Provider   struct {
		Kubernetes struct {
			RemoteNamespace string `json:"remoteNamespace"`
			Server          server `json:"server"`
			Auth            struct {
				ServiceAccount reference `json:"serviceAccount"`
			} `json:"auth"`
		} `json:"kubernetes"`
	} `json:"provider,omitzero"`

	Namespaces         []string               `json:"namespaces,omitempty"`
	NamespaceSelector  *metav1.LabelSelector  `json:"namespaceSelector,omitempty"`
	NamespaceSelectors []metav1.LabelSelector `json:"namespaceSelectors,omitempty"`
	ChildName          string                 `json:"externalSecretName,omitempty"`
	ChildMetadata      metadata               `json:"externalSecretMetadata,omitzero"`
	Child              externalSecretSpec     `json:"externalSecretSpec,omitzero"`
}

type condition struct {
	Namespaces        []string              `json:"namespaces,omitempty"`
	NamespaceRegexes  []string              `json:"namespaceRegexes,omitempty"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

type server struct {
	URL        string    `json:"url"`
	CABundle   string    `json:"caBundle,omitempty"`
	CAProvider reference `json:"caProvider,omitzero"`
}

// reference has the fields of each of the operator's ways to name something.
type reference struct {
	Kind      string `json:"kind,omitempty"`
	Type      string `json:"type,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Key       string `json:"key,omitempty"`
	Property  string `json:"property,omitempty"`
}

type metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

type externalSecretSpec struct {
	Store         reference `json:"secretStoreRef"`
	RefreshPolicy string    `json:"refreshPolicy,omitempty"`
	Data          []source  `json:"data,omitempty"`
	DataFrom      []source  `json:"dataFrom,omitempty"`
	Target        struct {
		Name           string `json:"name"`
		CreationPolicy string `json:"creationPolicy"`
		DeletionPolicy string `json:"deletionPolicy"`
		Immutable      bool   `json:"immutable,omitempty"`
		Template       struct {
			Type     string            `json:"type"`
			Metadata metadata          `json:"metadata"`
			Data     map[string]string `json:"data,omitempty"`
		} `json:"template"`
	} `json:"target"`
}

// source is an entry of data, or of dataFrom.
type source struct {
	SecretKey string    `json:"secretKey,omitempty"`
	Remote    reference `json:"remoteRef,omitzero"`
	Extract   reference `json:"extract,omitzero"`
}

// secrets names what an ExternalSecret reads by name.
func (e *externalSecretSpec) secrets() []string {
	var names []string
	for _, s := range e.Data {
		names = append(names, s.Remote.Key)
	}
	for _, s := range e.DataFrom {
		names = append(names, s.Extract.Key)
	}
	return names
}
