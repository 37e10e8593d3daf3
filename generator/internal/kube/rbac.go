package kube

import "context"

// RBACGroup is the API group of roles and their bindings.
const RBACGroup = "rbac.authorization.k8s.io"

// ServesLabel marks the Role that the chart makes with no rules, and that `apply` fills in
// with what the shared store serves. Its value is ServesFind if the chart allows `find`.
const (
	ServesLabel = "secretseed.dev/serves"
	ServesFind  = "find"
)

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

// Grants lists the Roles and RoleBindings of one namespace.
func (c *Client) Grants(ctx context.Context, namespace string) ([]*Role, []*Binding, error) {
	const path = "/apis/" + RBACGroup + "/v1"
	roles, err := ListAll[Role](ctx, c, Collection{Path: path, Namespace: namespace, Resource: "roles"})
	if err != nil {
		return nil, nil, err
	}
	bindings, err := ListAll[Binding](ctx, c, Collection{Path: path, Namespace: namespace, Resource: "rolebindings"})
	return roles, bindings, err
}
