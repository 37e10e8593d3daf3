package importer

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// WhySkipped says why an import of the whole namespace for owner leaves a Secret out. It is empty if it does not.
func WhySkipped(secret kube.Outline, owner string) string {
	if why := whyUndeclarable(secret, owner); why != "" {
		return why
	}
	if secret.Writer != "" {
		return "written by " + secret.Writer
	}
	return ""
}

// whyUndeclarable says why a Secret has no place in owner's spec, or is empty.
func whyUndeclarable(secret kube.Outline, owner string) string {
	switch has := secret.Labels[state.OwnerLabel]; {
	case secret.Type == state.RosterType:
		return "secretseed's roster, which lists an owner's Secrets"
	case state.IsCompanionName(secret.Name):
		return "a companion, which holds another Secret's history"
	case secret.Type == "helm.sh/release.v1":
		return "Helm's record of a release"
	case secret.Type == string(corev1.SecretTypeServiceAccountToken):
		return "a service account's token"
	case has != "" && has != owner:
		return fmt.Sprintf("managed by secretseed for the owner %q", has)
	case secret.Keys == 0:
		return "it has no keys"
	}
	return ""
}
