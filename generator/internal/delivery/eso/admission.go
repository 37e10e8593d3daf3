package eso

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// Answer is yes, no, or unknown when the input does not say. The order makes max
// work as "or", and min as "and".
type Answer int

// The answers.
const (
	No Answer = iota
	Unknown
	Yes
)

func answerOf(b bool) Answer {
	if b {
		return Yes
	}
	return No
}

const nameLabel = "kubernetes.io/metadata.name"

// Namespaces holds the labels of the namespaces that are known.
type Namespaces map[string]map[string]string

// NewNamespaces keeps their labels.
func NewNamespaces(all []*kube.Namespace) Namespaces {
	known := Namespaces{}
	for _, namespace := range all {
		known[namespace.Metadata.Name] = namespace.Metadata.Labels
	}
	return known
}

// Admits says whether a store's conditions let a namespace in. An empty name is unknown.
func (n Namespaces) Admits(store *api.Store, namespace string) Answer {
	if store.Kind != api.KindClusterSecretStore || len(store.Spec.Conditions) == 0 {
		return Yes
	}
	if namespace == "" {
		return Unknown
	}
	best := No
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

// ShutOut is the finding for a namespace that a store does not admit.
func ShutOut(store *api.Store, namespace string) *problem {
	return &problem{Reason: report.ReasonNamespaceShutOut, Message: fmt.Sprintf("the conditions of %s shut out namespace %s", StoreName(store), namespace)}
}

// selects says whether a selector matches a namespace. If the namespace's labels
// are unknown, only the label that holds its name can be tested.
func (n Namespaces) selects(selector *api.Selector, namespace string) Answer {
	labels, known := n[namespace]
	return matches(selector, func(key string) (string, Answer) {
		label, has := labels[key]
		switch {
		case key == nameLabel:
			return namespace, Yes
		case !known:
			return "", Unknown
		}
		return label, answerOf(has)
	})
}

// matches tries a selector on labels. lookUp returns a label, and whether there is one.
func matches(selector *api.Selector, lookUp func(key string) (string, Answer)) Answer {
	test := func(key, operator string, values ...string) Answer {
		label, found := lookUp(key)
		if found == Unknown {
			return Unknown
		}
		has := found == Yes
		switch operator {
		case "In", "NotIn":
			return answerOf((has && slices.Contains(values, label)) == (operator == "In"))
		default:
			return answerOf(has == (operator == "Exists"))
		}
	}
	worst := Yes
	for key, label := range selector.MatchLabels {
		worst = min(worst, test(key, "In", label))
	}
	for _, e := range selector.MatchExpressions {
		worst = min(worst, test(e.Key, e.Operator, e.Values...))
	}
	return worst
}

// SelectedBy names the namespaces in which a ClusterExternalSecret is known to make a child.
func (n Namespaces) SelectedBy(parent *api.ClusterExternalSecret) []string {
	names := slices.Clone(parent.Spec.Namespaces)
	selectors := slices.Clone(parent.Spec.NamespaceSelectors)
	if parent.Spec.NamespaceSelector != nil {
		selectors = append(selectors, *parent.Spec.NamespaceSelector)
	}
	for i := range selectors {
		for name := range n {
			if n.selects(&selectors[i], name) == Yes {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
