package eso

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// answer is yes, no, or unknown when the input does not say. The order makes max
// work as "or", and min as "and".
type answer int

const (
	no answer = iota
	unknown
	yes
)

func answerOf(b bool) answer {
	if b {
		return yes
	}
	return no
}

const nameLabel = "kubernetes.io/metadata.name"

// namespaces holds the labels of the namespaces that are known.
type namespaces map[string]map[string]string

func newNamespaces(all []*kube.Namespace) namespaces {
	known := namespaces{}
	for _, namespace := range all {
		known[namespace.Metadata.Name] = namespace.Metadata.Labels
	}
	return known
}

// admits says whether a store's conditions let a namespace in. An empty name is unknown.
func (n namespaces) admits(store *api.Store, namespace string) answer {
	if store.Kind != api.KindClusterSecretStore || len(store.Spec.Conditions) == 0 {
		return yes
	}
	if namespace == "" {
		return unknown
	}
	best := no
	for _, condition := range store.Spec.Conditions {
		best = max(best, answerOf(slices.Contains(condition.Namespaces, namespace)))
		for _, pattern := range condition.NamespaceRegexes {
			matched, _ := regexp.MatchString(pattern, namespace) // A broken pattern lets nobody in.
			best = max(best, answerOf(matched))
		}
		if condition.NamespaceSelector != nil {
			best = max(best, n.selects(condition.NamespaceSelector, namespace))
		}
	}
	return best
}

func shutOut(store *api.Store, namespace string) *problem {
	return &problem{Reason: report.ReasonNamespaceShutOut, Message: fmt.Sprintf("the conditions of %s shut out namespace %s", storeName(store), namespace)}
}

// selects says whether a selector matches a namespace. If the namespace's labels
// are unknown, only the label that holds its name can be tested.
func (n namespaces) selects(selector *api.Selector, namespace string) answer {
	labels, known := n[namespace]
	return matches(selector, func(key string) (string, answer) {
		label, has := labels[key]
		switch {
		case key == nameLabel:
			return namespace, yes
		case !known:
			return "", unknown
		}
		return label, answerOf(has)
	})
}

// matches tries a selector on labels. lookUp returns a label, and whether there is one.
func matches(selector *api.Selector, lookUp func(key string) (string, answer)) answer {
	test := func(key, operator string, values ...string) answer {
		label, found := lookUp(key)
		if found == unknown {
			return unknown
		}
		has := found == yes
		switch operator {
		case "In", "NotIn":
			return answerOf((has && slices.Contains(values, label)) == (operator == "In"))
		default:
			return answerOf(has == (operator == "Exists"))
		}
	}
	worst := yes
	for key, label := range selector.MatchLabels {
		worst = min(worst, test(key, "In", label))
	}
	for _, e := range selector.MatchExpressions {
		worst = min(worst, test(e.Key, e.Operator, e.Values...))
	}
	return worst
}

// of names the namespaces in which a ClusterExternalSecret is known to make a child.
func (n namespaces) of(parent *api.ClusterExternalSecret) []string {
	names := slices.Clone(parent.Spec.Namespaces)
	selectors := slices.Clone(parent.Spec.NamespaceSelectors)
	if parent.Spec.NamespaceSelector != nil {
		selectors = append(selectors, *parent.Spec.NamespaceSelector)
	}
	for i := range selectors {
		for name := range n {
			if n.selects(&selectors[i], name) == yes {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// rights is what a store's account may do with the Secrets of our namespace.
type rights struct {
	// known is false unless the account has a binding, and each of its roles was seen.
	known        bool
	list, getAll bool
	get          map[string]bool
}

// rightsOf works out the rights of a store's account from the roles and bindings among the objects.
func rightsOf(store *api.Store, objects *api.Objects) rights {
	r := rights{get: map[string]bool{}}
	provider := store.Spec.Provider.Kubernetes
	if provider == nil || provider.Auth.ServiceAccount == nil {
		return r
	}
	account := *provider.Auth.ServiceAccount
	account.Kind, account.Namespace = "ServiceAccount", cmp.Or(account.Namespace, store.Metadata.Namespace)
	for _, binding := range objects.Bindings {
		applies := binding.Kind == "ClusterRoleBinding" || binding.Metadata.Namespace == store.RemoteNamespace()
		if !applies || !slices.Contains(binding.Subjects, account) {
			continue
		}
		role := boundRole(binding, objects.Roles)
		if r.known = role != nil && role.AggregationRule == nil; !r.known {
			break
		}
		for _, rule := range role.Rules {
			r.add(rule)
		}
	}
	return r
}

func boundRole(binding *kube.Binding, roles []*kube.Role) *kube.Role {
	namespace := binding.Metadata.Namespace
	if binding.RoleRef.Kind == "ClusterRole" {
		namespace = ""
	}
	for _, role := range roles {
		if role.Metadata.Namespace == namespace && role.Metadata.Name == binding.RoleRef.Name {
			return role
		}
	}
	return nil
}

func (r *rights) add(rule kube.Rule) {
	covers := func(list []string, word string) bool {
		return slices.Contains(list, word) || slices.Contains(list, "*")
	}
	if !covers(rule.APIGroups, "") || !covers(rule.Resources, "secrets") {
		return
	}
	everyName := len(rule.ResourceNames) == 0
	r.list = r.list || everyName && covers(rule.Verbs, "list")
	if covers(rule.Verbs, "get") {
		r.getAll = r.getAll || everyName
		for _, name := range rule.ResourceNames {
			r.get[name] = true
		}
	}
}
