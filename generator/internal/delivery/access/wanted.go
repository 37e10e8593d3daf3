package access

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/specs"
)

// This file builds the objects that a namespace should have. The chart's readers-policy.yaml admits no others.

func (n *namespace) storeName() string { return n.settings.Store + "-" + n.name }

// accountName is also that of the Role and the binding.
func (n *namespace) accountName() string { return "reader." + n.settings.Store + "." + n.name }

func (n *namespace) newObject(kind, name string) *object {
	o := &object{Metadata: metav1.ObjectMeta{Name: name, Labels: map[string]string{storeLabel: n.settings.Store, readerLabel: n.name}}}
	o.Kind = kind
	return o
}

func (n *namespace) account() *object {
	o := n.newObject(kindAccount, n.accountName())
	o.Automount = new(false)
	return o
}

// role has no rule if there is no Secret, since a rule with no names would grant them all.
func (n *namespace) role(secrets []string, seen ledger) *object {
	o := n.newObject(kindRole, n.accountName())
	if len(secrets) > 0 {
		o.Rules = []rbacv1.PolicyRule{secretsRule("get", secrets)}
	}
	o.Metadata.Annotations = seen.beyond(secrets).annotation()
	return o
}

func secretsRule(verb string, names []string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{verb}, ResourceNames: names}
}

func (n *namespace) binding() *object {
	o := n.newObject(kindBinding, n.accountName())
	o.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kindRole, Name: n.accountName()}
	o.Subjects = []rbacv1.Subject{{Kind: kindAccount, Namespace: n.spec.Namespace, Name: n.accountName()}}
	return o
}

// maxStoreLedger keeps within the API server's 256 KiB for annotations. A store does without a longer ledger, so that it can still be made.
const maxStoreLedger = 250 << 10

func (n *namespace) store(seen ledger) *object {
	o := n.newObject(api.KindClusterSecretStore, n.storeName())
	if copied := seen.reopened().annotation(); len(copied[ledgerAnnotation]) <= maxStoreLedger {
		o.Metadata.Annotations = copied
	}
	o.Spec.Conditions = []condition{n.settings.condition(n.name)}
	provider := &o.Spec.Provider.Kubernetes
	provider.RemoteNamespace, provider.Server = n.spec.Namespace, n.settings.Server
	provider.Auth.ServiceAccount = reference{Namespace: n.spec.Namespace, Name: n.accountName()}
	return o
}

func (n *namespace) copierName(as string) string { return n.settings.Store + "." + n.name + "." + as }

// childName is that of the ExternalSecret behind a copy. The operator puts it in the field manager of its
// writes, where the chart's policy looks for the prefix. It would put a hash there in place of a longer name.
func childName(as string) string {
	const prefix, longest = "secretseed.", 27
	if name := prefix + as; len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(as))
	return fmt.Sprintf("%s%s-%x", prefix, strings.TrimRight(as[:7], ".-"), sum[:4])
}

// copier is the ClusterExternalSecret that makes a reader's copy.
func (n *namespace) copier(g grant, secretType string) *object {
	o := n.newObject(api.KindClusterExternalSecret, n.copierName(g.As))
	o.Spec.ChildName = childName(g.As)
	o.Spec.NamespaceSelectors = []metav1.LabelSelector{{MatchLabels: map[string]string{corev1.LabelMetadataName: n.name}}}
	child := &o.Spec.Child
	child.Store = reference{Kind: api.KindClusterSecretStore, Name: n.storeName()}
	for _, key := range g.Keys {
		child.Data = append(child.Data, source{SecretKey: key, Remote: reference{Key: g.secret.Name, Property: key}})
	}
	if g.Keys == nil {
		child.DataFrom = []source{{Extract: reference{Key: g.secret.Name}}}
	}
	target := &child.Target
	target.Name, target.CreationPolicy, target.DeletionPolicy = g.As, "Owner", "Retain"
	target.Template.Type = copyType(secretType, g.Reader)
	target.Template.Metadata = metadata{Labels: asText(g.Labels), Annotations: asText(g.Annotations)}
	target.Template.Metadata.Labels[copyLabel] = "true"
	return o
}

// requiredKeys are those without which the API server refuses a Secret of the type.
var requiredKeys = map[corev1.SecretType][]string{
	corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
	corev1.SecretTypeBasicAuth:        {corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey},
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
}

// copyType is the Secret's own, unless the copy lacks a key of that type.
func copyType(secretType string, r specs.Reader) string {
	leftOut := func(key string) bool { return r.Keys != nil && !slices.Contains(r.Keys, key) }
	if secretType == "" || slices.ContainsFunc(requiredKeys[corev1.SecretType(secretType)], leftOut) {
		return string(corev1.SecretTypeOpaque)
	}
	return secretType
}

// asText keeps the operator from running the values as templates.
func asText(entries map[string]string) map[string]string {
	escaped := make(map[string]string, len(entries))
	for name, value := range entries {
		escaped[name] = strings.ReplaceAll(value, "{{", `{{ "{{" }}`)
	}
	return escaped
}
