package api

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/kube"
)

// pushSecretsIn has a path of its own, since PushSecrets have only this version.
func pushSecretsIn(namespace string) kube.Collection {
	return kube.Collection{Path: "/apis/" + Group + "/v1alpha1", Namespace: namespace, Resource: "pushsecrets"}
}

// PushSecret sends the values of Secrets in its own namespace to other stores.
type PushSecret struct {
	Metadata kube.Meta `json:"metadata"`
	Spec     struct {
		RefreshInterval string `json:"refreshInterval"`
		UpdatePolicy    string `json:"updatePolicy"`
		Selector        struct {
			// Secret selects by name or by labels.
			Secret struct {
				Name     string    `json:"name"`
				Selector *Selector `json:"selector"`
			} `json:"secret"`
		} `json:"selector"`
		Data []struct {
			Match struct {
				SecretKey string `json:"secretKey"`
			} `json:"match"`
		} `json:"data"`
		DataTo   []struct{} `json:"dataTo"`
		Template *struct{}  `json:"template"`
	} `json:"spec"`
	Status Status `json:"status"`
}

// Keys names the keys that it sends. An empty name stands for every key.
func (p *PushSecret) Keys() []string {
	if p.Spec.Template != nil || len(p.Spec.DataTo) > 0 {
		return []string{""}
	}
	var keys []string
	for _, entry := range p.Spec.Data {
		keys = append(keys, entry.Match.SecretKey)
	}
	return keys
}

// RefreshPush sets the RefreshAnnotation of a PushSecret, and nothing else.
func (o *Operator) RefreshPush(ctx context.Context, namespace, name string, at time.Time) error {
	return o.Patch(ctx, pushSecretsIn(namespace), name, refreshPatch(annotationPatch, at))
}

// PushSecrets lists those of one namespace.
func (o *Operator) PushSecrets(ctx context.Context, namespace string) ([]*PushSecret, error) {
	found, err := kube.ListAll[PushSecret](ctx, o.Client, pushSecretsIn(namespace))
	// The operator can be installed without this kind.
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}
