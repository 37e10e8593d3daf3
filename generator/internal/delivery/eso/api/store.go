package api

import "cmp"

// Store is a SecretStore or a ClusterSecretStore.
type Store struct {
	Place      Place  `json:"-"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   Meta   `json:"metadata"`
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
		ServiceAccount *Subject `json:"serviceAccount"`
	} `json:"auth"`
}

// StoreCondition admits the namespaces that any of its fields selects.
type StoreCondition struct {
	Namespaces        []string  `json:"namespaces"`
	NamespaceRegexes  []string  `json:"namespaceRegexes"`
	NamespaceSelector *Selector `json:"namespaceSelector"`
}

// Subject is an account.
type Subject struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Role is a Role or a ClusterRole.
type Role struct {
	Metadata Meta   `json:"metadata"`
	Rules    []Rule `json:"rules"`
	// AggregationRule is set for a role that the cluster fills in.
	AggregationRule *struct{} `json:"aggregationRule"`
}

// Rule is one grant of a Role.
type Rule struct {
	APIGroups     []string `json:"apiGroups"`
	Resources     []string `json:"resources"`
	ResourceNames []string `json:"resourceNames"`
	Verbs         []string `json:"verbs"`
}

// Binding is a RoleBinding or a ClusterRoleBinding.
type Binding struct {
	Kind     string    `json:"kind"`
	Metadata Meta      `json:"metadata"`
	RoleRef  TypedName `json:"roleRef"`
	Subjects []Subject `json:"subjects"`
}
