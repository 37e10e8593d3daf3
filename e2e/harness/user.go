package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// User is a ServiceAccount. Unlike the admin, it is subject to RBAC and to API
// fairness, and its requests are in the audit log.
type User struct {
	// Name is system:serviceaccount:NAMESPACE:ACCOUNT.
	Name  string
	Token string
	// Kubeconfig is the path of a file with these credentials and no namespace.
	Kubeconfig string
	Config     *rest.Config
}

// Rule allows verbs on one resource of an API group; the core group is "".
func Rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// DefaultRules are what unattended runs need. They do not allow deleting.
func DefaultRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		Rule("", "secrets", "get", "list", "watch", "create", "update"),
		Rule("", "pods", "list"),
		Rule("", "events", "create"),
		Rule("events.k8s.io", "events", "create"),
	}
}

// CreateNamespace creates an empty namespace.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	_, err := c.Admin.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

// NewUser creates a ServiceAccount with a Role of these rules in an existing namespace.
func (c *Cluster) NewUser(ctx context.Context, namespace string, rules ...rbacv1.PolicyRule) (*User, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: uniqueName("user")}}
	if _, err := c.Admin.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	user, err := c.ServiceAccount(ctx, namespace, account.Name)
	if err != nil {
		return nil, err
	}
	if len(rules) == 0 {
		return user, nil
	}
	if err := c.bind(ctx, user, namespace, rules); err != nil {
		return nil, err
	}
	// The account has no other Role, so one right that it has shows that it has them all.
	first := rules[0]
	first.Verbs = first.Verbs[:1]
	return user, c.AwaitAllowed(ctx, user, namespace, first)
}

// ServiceAccount returns credentials, good for a day, for an existing account.
func (c *Cluster) ServiceAccount(ctx context.Context, namespace, name string) (*User, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	issued, err := c.Admin.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	token := issued.Status.Token
	user := &User{Name: "system:serviceaccount:" + namespace + ":" + name, Token: token, Config: c.restConfig(token)}
	user.Kubeconfig, err = c.WriteKubeconfig(c.URL, token)
	return user, err
}

// Grant adds rules to a user's rights in a namespace, or everywhere if it is "".
// It returns once the API server honours them.
func (c *Cluster) Grant(ctx context.Context, user *User, namespace string, rules ...rbacv1.PolicyRule) error {
	if len(rules) == 0 {
		return nil
	}
	if err := c.bind(ctx, user, namespace, rules); err != nil {
		return err
	}
	for _, rule := range rules {
		if err := c.AwaitAllowed(ctx, user, namespace, rule); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) bind(ctx context.Context, user *User, namespace string, rules []rbacv1.PolicyRule) error {
	rbac, create := c.Admin.RbacV1(), metav1.CreateOptions{}
	meta := metav1.ObjectMeta{Name: uniqueName("grant")}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user.Name}}
	if namespace == "" {
		if _, err := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, create); err != nil {
			return err
		}
		role := rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}
		_, err := rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role}, create)
		return err
	}
	if _, err := rbac.Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: rules}, create); err != nil {
		return err
	}
	role := rbacv1.RoleRef{Kind: "Role", Name: meta.Name}
	_, err := rbac.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role}, create)
	return err
}

// AwaitAllowed waits until the user may use each verb of a rule on its first
// resource. The authorizer learns of a new Role a moment after it is stored.
func (c *Cluster) AwaitAllowed(ctx context.Context, user *User, namespace string, rule rbacv1.PolicyRule) error {
	asked := authorizationv1.ResourceAttributes{Namespace: namespace, Group: rule.APIGroups[0], Resource: rule.Resources[0]}
	if len(rule.ResourceNames) > 0 {
		asked.Name = rule.ResourceNames[0]
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Name, ResourceAttributes: &asked}}
	return Poll(ctx, func() error {
		for _, asked.Verb = range rule.Verbs {
			answer, err := c.Admin.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			if err != nil {
				return err
			}
			if !answer.Status.Allowed {
				return fmt.Errorf("%s may not %s %s", user.Name, asked.Verb, asked.Resource)
			}
		}
		return nil
	})
}

// WriteKubeconfig returns the path of a new kubeconfig that trusts this
// cluster's CA and sends token to the server at url.
func (c *Cluster) WriteKubeconfig(url, token string) (string, error) {
	const name = "secretseed"
	path := c.path(uniqueName("kubeconfig"))
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: url, CertificateAuthorityData: c.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

func uniqueName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }
