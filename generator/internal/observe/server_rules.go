package observe

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
)

// The API server's rules for a Secret are checked here first, because by the
// time it refused one, the companion or a target would have the new value.

// lackedKey names a key that the Secret's type requires and that it does not have.
func lackedKey(secret *kube.Secret) string {
	var required []string
	switch corev1.SecretType(secret.Type) {
	case corev1.SecretTypeTLS:
		required = []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey}
	case corev1.SecretTypeSSHAuth:
		required = []string{corev1.SSHAuthPrivateKey}
	case corev1.SecretTypeBasicAuth:
		if _, ok := secret.Values[corev1.BasicAuthUsernameKey]; !ok {
			required = []string{corev1.BasicAuthPasswordKey}
		}
	default:
		if key := jsonKey(secret); key != "" {
			required = []string{key}
		}
	}
	for _, key := range required {
		if _, ok := secret.Values[key]; !ok {
			return key
		}
	}
	return ""
}

func jsonKey(secret *kube.Secret) string {
	switch corev1.SecretType(secret.Type) {
	case corev1.SecretTypeDockerConfigJson:
		return corev1.DockerConfigJsonKey
	case corev1.SecretTypeDockercfg:
		return corev1.DockerConfigKey
	default:
		return ""
	}
}

// whyServerRefuses says why the API server would refuse the key's value, or is empty.
func whyServerRefuses(secret *kube.Secret, key string) string {
	if secret.Immutable && secret.ResourceVersion != "" {
		return "would change, but the Secret is immutable; create it again without `immutable`, with `kubectl replace --force`"
	}
	v := secret.Values[key]
	if v.Empty() {
		return ""
	}
	if secret.Values.Size() > state.MaxSize {
		return "would take the Secret past the 1 MiB that it can hold"
	}
	var object map[string]json.RawMessage
	if key == jsonKey(secret) && !value.IsPlaceholder(v) && json.Unmarshal(v.Bytes(), &object) != nil {
		return "would not be a JSON object, which a Secret of type " + secret.Type + " needs"
	}
	return ""
}
