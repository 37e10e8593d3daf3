package api

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// pushPath is where PushSecrets are served: they have only this version.
const pushPath = "/apis/" + Group + "/v1alpha1"

// PushSecret sends the values of Secrets in its own namespace to other stores.
type PushSecret struct {
	Metadata Meta `json:"metadata"`
	Spec     struct {
		RefreshInterval string `json:"refreshInterval"`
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
	request := o.rest.Patch(types.MergePatchType).AbsPath(pushPath).Param("fieldManager", fieldManager)
	return annotate(ctx, request.Namespace(namespace).Resource("pushsecrets").Name(name), annotationPatch, at)
}

// PushSecrets lists those of one namespace.
func (o *Operator) PushSecrets(ctx context.Context, namespace string) ([]*PushSecret, error) {
	found, _, err := listPatiently(ctx, o.Client, pushPath+"/namespaces/"+namespace, "pushsecrets", func(*PushSecret) bool { return true })
	// The operator can be installed without this kind.
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}
