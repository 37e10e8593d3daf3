package access

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/specs"
)

var errNoSettings = errors.New("install the chart with store.enabled and consumers.enabled, on Kubernetes 1.30 or later")

// settings are the chart's values for the store, as its readers.yaml writes them.
type settings struct {
	Store  string `json:"store"`
	Server server `json:"server"`
	// Namespaces and Selector are the outer bound: a reader must be within either.
	Namespaces []string              `json:"namespaces"`
	Selector   *metav1.LabelSelector `json:"selector"`
}

// ownersName is that of an object which the chart makes for the spec's owner, so that every runner of the spec finds the same one.
func ownersName(prefix string, spec *specs.Spec) string {
	sum := sha256.Sum256([]byte(spec.Owner))
	return fmt.Sprintf("%s-%x", prefix, sum[:4])
}

func readSettings(ctx context.Context, client *kube.Client, spec *specs.Spec) (*settings, error) {
	name := ownersName("secretseed-readers", spec)
	found, err := kube.FindObject[corev1.ConfigMap](ctx, client, kube.Collection{Path: kube.CorePath, Namespace: spec.Namespace, Resource: "configmaps"}, name)
	switch {
	case err != nil && kube.Denied(err):
		return nil, fmt.Errorf("%w, and let this account list the ConfigMap %s", errNoSettings, name)
	case err != nil:
		return nil, err
	case found == nil:
		return nil, errNoSettings
	}
	var s settings
	if err := json.Unmarshal([]byte(found.Data["store.json"]), &s); err != nil || s.Store == "" {
		return nil, fmt.Errorf("the ConfigMap %s is not as the chart wrote it: upgrade the release", name)
	}
	return &s, nil
}

// admits reports whether a namespace is within the bound. One that does not exist yet, which is nil, may come to match the selector.
func (s *settings) admits(name string, namespace *kube.Namespace) bool {
	if slices.Contains(s.Namespaces, name) || s.Selector != nil && namespace == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(s.Selector)
	return err == nil && namespace != nil && selector.Matches(labels.Set(namespace.Metadata.Labels))
}

// condition admits one namespace. Under a selector it does so only while the namespace matches.
func (s *settings) condition(namespace string) condition {
	if slices.Contains(s.Namespaces, namespace) || s.Selector == nil {
		return condition{Namespaces: []string{namespace}}
	}
	selector := s.Selector.DeepCopy()
	selector.MatchExpressions = append(selector.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: []string{namespace}})
	return condition{NamespaceSelector: selector}
}
