package check

import (
	"cmp"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
)

// rights is what a store's account may do with the Secrets of our namespace.
type rights struct {
	// known is false unless the account has a binding, and each of its roles was seen.
	known        bool
	list, getAll bool
	get          map[string]bool
}

// rightsOf works out the rights of a store's account from the roles and bindings among the objects.
func rightsOf(store *api.Store, objects *api.Objects, work *budget) rights {
	r := rights{get: map[string]bool{}}
	provider := store.Spec.Provider.Kubernetes
	if provider == nil || provider.Auth.ServiceAccount == nil {
		return r
	}
	account := *provider.Auth.ServiceAccount
	account.Kind, account.Namespace = "ServiceAccount", cmp.Or(account.Namespace, store.Metadata.Namespace)
	for _, binding := range objects.Bindings {
		if !work.spend(1 + len(binding.Subjects)) {
			return rights{}
		}
		applies := binding.Kind == "ClusterRoleBinding" || binding.Metadata.Namespace == store.RemoteNamespace()
		if !applies || !slices.Contains(binding.Subjects, account) {
			continue
		}
		work.spend(len(objects.Roles))
		role := boundRole(binding, objects.Roles)
		if r.known = role != nil && role.AggregationRule == nil; !r.known {
			break
		}
		if serves, ok := role.Metadata.Labels[kube.ServesLabel]; ok && len(role.Rules) == 0 {
			r.getAll, r.list = true, r.list || serves == kube.ServesFind
		}
		for _, rule := range role.Rules {
			work.spend(len(rule.APIGroups) + len(rule.Resources) + len(rule.Verbs) + stepsPerName*(1+len(rule.ResourceNames)))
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
