package api

import (
	"cmp"

	"github.com/secretseed/secretseed/generator/internal/kube"
)

// ReaderLabel is on the objects that secretseed keeps for a reader, and names its namespace.
const ReaderLabel = "secretseed.dev/reader"

// Store is a SecretStore or a ClusterSecretStore.
type Store struct {
	Place      Place     `json:"-"`
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Metadata   kube.Meta `json:"metadata"`
	Spec       struct {
		Provider struct {
			Kubernetes *KubernetesProvider `json:"kubernetes"`
		} `json:"provider"`
		// Conditions, if there are any, are the alternative ways for a namespace to be served.
		Conditions []StoreCondition `json:"conditions"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions"`
	} `json:"status" manifest:"-"`
}

// RemoteNamespace is the namespace that the store reads. It is empty for a store of another provider.
func (s *Store) RemoteNamespace() string {
	if s.Spec.Provider.Kubernetes == nil {
		return ""
	}
	return cmp.Or(s.Spec.Provider.Kubernetes.RemoteNamespace, "default")
}

// KubernetesProvider makes a store read the Secrets of one namespace.
type KubernetesProvider struct {
	RemoteNamespace string `json:"remoteNamespace"`
	Auth            struct {
		ServiceAccount *kube.Subject `json:"serviceAccount"`
	} `json:"auth"`
}

// StoreCondition admits the namespaces that any of its fields selects.
type StoreCondition struct {
	Namespaces        []string  `json:"namespaces"`
	NamespaceRegexes  []string  `json:"namespaceRegexes"`
	NamespaceSelector *Selector `json:"namespaceSelector"`
}
