package api

import (
	"cmp"
	"crypto/sha3"
	"fmt"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/kube"
)

// RefreshAnnotation asks for a refresh. It holds the time of asking.
const RefreshAnnotation = "secretseed.dev/refresh"

// ExternalSecret copies values from stores to one Secret.
type ExternalSecret struct {
	Place      Place     `json:"-"`
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Metadata   kube.Meta `json:"metadata"`
	Spec       Spec      `json:"spec"`
	Status     Status    `json:"status" manifest:"-"`
}

// Parent names the ClusterExternalSecret that made it, if one did.
func (e *ExternalSecret) Parent() string {
	for _, owner := range e.Metadata.OwnerReferences {
		if owner.Kind == KindClusterExternalSecret {
			return owner.Name
		}
	}
	return ""
}

// SyncedAsItIs reports whether the last good sync started from the object's
// present spec, labels and annotations. The operator records a digest of them;
// known is false for the releases that use another kind of digest than SHA3-224.
func (s *Status) SyncedAsItIs(m *kube.Meta) (synced, known bool) {
	sum := sha3.Sum224(fmt.Appendf(nil, "{annotations:%v labels:%v}", m.Annotations, m.Labels))
	_, recorded, _ := strings.Cut(s.SyncedResourceVersion, "-")
	return s.SyncedResourceVersion == fmt.Sprintf("%d-%x", m.Generation, sum), len(recorded) == 2*len(sum)
}

// CopyName names the Secret that the operator writes for it.
func (e *ExternalSecret) CopyName() string { return cmp.Or(e.Spec.Copy.Name, e.Metadata.Name) }

// Healthy reports whether the last sync wrote the copy. Ready is also true
// when the operator has deleted the copy, or found none to merge into.
func (e *ExternalSecret) Healthy() bool {
	ready := e.Status.Conditions.Ready()
	return ready.True() && (ready.Reason == "SecretSynced" || ready.Reason == "ResourceSynced")
}

// SyncedThisSpec reports whether the object has had a good sync since its spec last changed.
func (e *ExternalSecret) SyncedThisSpec() bool {
	return strings.HasPrefix(e.Status.SyncedResourceVersion, fmt.Sprintf("%d-", e.Metadata.Generation))
}

// Status is what the operator last did for an ExternalSecret.
type Status struct {
	// RefreshTime is the start of the last good sync, in whole seconds on the operator's clock.
	RefreshTime           time.Time  `json:"refreshTime"`
	SyncedResourceVersion string     `json:"syncedResourceVersion"`
	Conditions            Conditions `json:"conditions"`
	// Binding names the copy, once the operator has written it. Nothing clears it.
	Binding kube.TypedName `json:"binding"`
}

// Spec says what an ExternalSecret reads and writes.
type Spec struct {
	SecretStoreRef  StoreRef     `json:"secretStoreRef"`
	RefreshPolicy   string       `json:"refreshPolicy" oneOf:"Periodic OnChange CreatedOnce"`
	RefreshInterval string       `json:"refreshInterval"`
	Copy            CopySpec     `json:"target"`
	Data            []Data       `json:"data"`
	DataFrom        []DataFrom   `json:"dataFrom"`
	SyncWindows     *SyncWindows `json:"syncWindows"`
	// Gap is where rendering may add entries to a manifest. It is zero if it cannot.
	Gap Place `json:"-"`
}

// SyncWindows are the times at which a consumer may, or may not, be refreshed.
type SyncWindows struct {
	Kind    string `json:"kind" oneOf:"allow deny"`
	Windows []struct {
		Schedule string `json:"schedule"`
		Duration string `json:"duration"`
	} `json:"windows"`
}

// StoreRef names a store. An empty Kind means SecretStore.
type StoreRef struct {
	Name string `json:"name"`
	Kind string `json:"kind" oneOf:"SecretStore ClusterSecretStore"`
}

// CopySpec describes the Secret that an ExternalSecret writes.
type CopySpec struct {
	Name           string `json:"name"`
	CreationPolicy string `json:"creationPolicy" oneOf:"Owner Orphan Merge None CreateOrMerge"`
	DeletionPolicy string `json:"deletionPolicy" oneOf:"Retain Delete Merge"`
	Immutable      bool   `json:"immutable"`
	Template       struct {
		Place        Place             `json:"-"`
		Data         map[string]string `json:"data" manifest:"templated"`
		TemplateFrom []struct{}        `json:"templateFrom"`
	} `json:"template"`
	// Manifest is set when the copy is not a Secret, but an object of this kind.
	Manifest *struct {
		Kind string `json:"kind"`
	} `json:"manifest"`
}

// Merges reports whether the copy keeps the keys that others have put in it.
func (c *CopySpec) Merges() bool {
	return c.CreationPolicy == "Merge" || c.CreationPolicy == "CreateOrMerge"
}

// Templated reports whether a template may make the copy's values. One that has
// only a type or metadata leaves them as they are.
func (c *CopySpec) Templated() bool { return len(c.Template.Data)+len(c.Template.TemplateFrom) > 0 }

// Data copies one value.
type Data struct {
	Place     Place      `json:"-"`
	SecretKey string     `json:"secretKey"`
	RemoteRef RemoteRef  `json:"remoteRef"`
	SourceRef *SourceRef `json:"sourceRef"`
}

// DataFrom copies many values.
type DataFrom struct {
	Place     Place      `json:"-"`
	Extract   *RemoteRef `json:"extract"`
	Find      *Find      `json:"find"`
	Rewrite   []Rewrite  `json:"rewrite"`
	SourceRef *SourceRef `json:"sourceRef"`
}

// SourceRef gives one entry a store of its own, or a generator.
type SourceRef struct {
	StoreRef     *StoreRef       `json:"storeRef"`
	GeneratorRef *kube.TypedName `json:"generatorRef"`
}

// RemoteRef names a Secret, in Key, and perhaps one of its keys, in Property.
type RemoteRef struct {
	Place            Place  `json:"-"`
	Key              string `json:"key"`
	Property         string `json:"property"`
	MetadataPolicy   string `json:"metadataPolicy" oneOf:"None Fetch"`
	DecodingStrategy string `json:"decodingStrategy" oneOf:"None Auto Base64 Base64URL"`
	NullBytePolicy   string `json:"nullBytePolicy" oneOf:"Ignore Fail"`
}

// Find selects Secrets by their labels or, if it has none, by their names.
type Find struct {
	Tags map[string]string `json:"tags"`
	Name *struct {
		Regexp string `json:"regexp"`
	} `json:"name"`
	DecodingStrategy string `json:"decodingStrategy" oneOf:"None Auto Base64 Base64URL"`
}

// Rewrite renames keys, or merges the JSON objects in their values. Both fields are nil for the other kinds of rewrite.
type Rewrite struct {
	Merge  *struct{} `json:"merge"`
	Regexp *struct {
		Source string `json:"source"`
		Target string `json:"target"`
	} `json:"regexp"`
}

// ClusterExternalSecret makes the same ExternalSecret in many namespaces.
type ClusterExternalSecret struct {
	Place      Place     `json:"-"`
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Metadata   kube.Meta `json:"metadata"`
	Spec       struct {
		ExternalSecretSpec     Spec       `json:"externalSecretSpec"`
		Namespaces             []string   `json:"namespaces"`
		NamespaceSelector      *Selector  `json:"namespaceSelector"`
		NamespaceSelectors     []Selector `json:"namespaceSelectors"`
		ExternalSecretMetadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"externalSecretMetadata" manifest:"-"`
	} `json:"spec"`
	Status struct {
		FailedNamespaces []struct {
			Namespace string `json:"namespace"`
			Reason    string `json:"reason"`
		} `json:"failedNamespaces"`
	} `json:"status" manifest:"-"`
}
