package observe

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/specs"
)

const (
	argoTrackingID     = "argocd.argoproj.io/tracking-id"
	argoInstallationID = "argocd.argoproj.io/installation-id"
	argoSyncOptions    = "argocd.argoproj.io/sync-options"
	argoCompareOptions = "argocd.argoproj.io/compare-options"
	argoInstanceLabel  = "app.kubernetes.io/instance"
	helmReleaseName    = "meta.helm.sh/release-name"
	helmResourcePolicy = "helm.sh/resource-policy"
	managedByLabel     = "app.kubernetes.io/managed-by"
)

// ArgoCD says under which Application the Secrets are to show. The zero value is none.
type ArgoCD struct {
	TrackingID string
	// InstallationID is set if Argo CD has one. It then ignores a tracking id that comes without it.
	InstallationID string
}

// Check says what is wrong with the ids for that spec.
func (a ArgoCD) Check(spec *specs.Spec) error {
	example := fmt.Sprintf("secrets:/ConfigMap:%s/spec", spec.Namespace)
	if a.TrackingID != "" && !trackingIDForm.MatchString(a.TrackingID) {
		return fmt.Errorf("the Argo CD tracking id %q is not of the form APP:GROUP/KIND:NAMESPACE/NAME, such as %s", a.TrackingID, example)
	}
	if a.InstallationID != "" && a.TrackingID == "" {
		return errors.New("an Argo CD installation id counts only beside a tracking id; give --argocd-tracking-id too")
	}
	if name := trackedSecret(a.TrackingID, spec.Namespace); spec.Secret(name) != nil {
		return fmt.Errorf("the Argo CD tracking id names the Secret %s, which Argo CD would then prune; name another object of the Application, such as %s", name, example)
	}
	return nil
}

// protect stops Argo CD and Helm from deleting a Secret that they track.
func protect(s *kube.Secret, namespace string, argo ArgoCD) {
	// An id that names the Secret itself is its former Application's, which would put it back.
	if argo.TrackingID != "" && trackedSecret(s.Annotations[argoTrackingID], namespace) != s.Name {
		s.Annotations[argoTrackingID] = argo.TrackingID
		if argo.InstallationID != "" {
			s.Annotations[argoInstallationID] = argo.InstallationID
		}
	}
	if s.Annotations[argoTrackingID] != "" || s.Labels[argoInstanceLabel] != "" {
		s.Annotations[argoSyncOptions] = withOptions(s.Annotations[argoSyncOptions], "Prune=false", "Delete=false")
		s.Annotations[argoCompareOptions] = withOptions(s.Annotations[argoCompareOptions], "IgnoreExtraneous")
	}
	if s.Annotations[helmReleaseName] != "" || s.Labels[managedByLabel] == "Helm" {
		s.Annotations[helmResourcePolicy] = "keep"
	}
}

// withOptions puts options in a comma-separated list, in place of any of the same name.
func withOptions(list string, options ...string) string {
	items := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	if !slices.ContainsFunc(options, func(option string) bool { return !slices.Contains(items, option) }) {
		return list
	}
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		items = slices.DeleteFunc(items, func(item string) bool { return item == name || strings.HasPrefix(item, name+"=") })
		items = append(items, option)
	}
	return strings.Join(items, ",")
}

var trackingIDForm = regexp.MustCompile(`^[^:\s]+:([^:/\s]*)/([^:/\s]+):([^:/\s]*)/([^/\s]+)$`)

// trackedSecret is the name of the Secret in namespace that a tracking id names, or is empty.
func trackedSecret(id, namespace string) string {
	m := trackingIDForm.FindStringSubmatch(id)
	if m == nil || m[1] != "" || m[2] != "Secret" || m[3] != namespace && m[3] != "" {
		return ""
	}
	return m[4]
}
