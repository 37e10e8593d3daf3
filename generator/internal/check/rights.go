package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// rights is what a store's account may do with the Secrets of our namespace.
type rights struct {
	// known is false unless the account has a binding, and each of its roles was seen.
	known        bool
	list, getAll bool
	// filledByApply is true if `apply` writes the rules of one of the roles.
	filledByApply bool
	get           map[string]bool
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
		serves, filled := role.Metadata.Labels[kube.ServesLabel]
		if r.filledByApply = r.filledByApply || filled; filled && len(role.Rules) == 0 {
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

func (k *checker) checkRights(c *eso.Consumer, ref *eso.Reference) {
	const findNeedsList = "find needs a store that may list Secrets"
	var r rights
	if store := k.stores.Known[ref.Store]; store != nil {
		if _, ok := k.rights[store]; !ok {
			k.rights[store] = rightsOf(store, k.objects, &k.budget)
		}
		r = k.rights[store]
	}
	switch {
	case ref.Find != nil && !r.known && !k.result.Live:
		k.warn(c.Object, ref.Place, &problem{Reason: report.ReasonUnproved, Message: findNeedsList + ": the chart's may only with store.allowFind"})
	case ref.Find != nil && k.withheld != nil && (r.list || !r.known):
		k.reportWithheld(c, ref, r)
	case !r.known:
	case ref.Find != nil && !r.list:
		message := fmt.Sprintf("%s, and %s may not (the chart's setting is store.allowFind)", findNeedsList, ref.Store)
		k.fail(c.Object, ref.Place, &problem{Reason: report.ReasonStoreForbidden, Message: message})
	case ref.Find == nil && !r.getAll && !r.get[ref.Remote.Key] && k.exported(ref.Remote.Key):
		message := fmt.Sprintf("the account of %s may not get %s: has `apply` run with this spec?", ref.Store, ref.Remote.Key)
		k.fail(c.Object, ref.Place, &problem{Reason: report.ReasonStoreForbidden, Secret: ref.Remote.Key, Message: message})
	}
}

func (k *checker) exported(name string) bool {
	declared := k.Spec.Secret(name)
	return declared != nil && declared.Export
}

func firstWithheld(spec *specs.Spec) *specs.Secret {
	if i := slices.IndexFunc(spec.Secrets, func(s *specs.Secret) bool { return !s.Export }); i >= 0 {
		return spec.Secrets[i]
	}
	return nil
}

// reportWithheld is for a find, which would read every Secret. Only a store whose Role `apply` keeps is sure to refuse it.
func (k *checker) reportWithheld(c *eso.Consumer, ref *eso.Reference, r rights) {
	message := fmt.Sprintf("a find could read every Secret, so the chart's store refuses it while %s %s: name the Secrets in place of the find", k.withheld.Name, k.withheld.Withheld)
	if r.filledByApply {
		k.fail(c.Object, ref.Place, &problem{Reason: report.ReasonStoreForbidden, Message: message})
	} else {
		k.warn(c.Object, ref.Place, &problem{Reason: report.ReasonUnproved, Message: message})
	}
}
