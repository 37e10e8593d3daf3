package api

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/kube"
)

// Operator reads and refreshes the objects of a cluster that has External Secrets Operator.
type Operator struct {
	*kube.Client
	path string
}

func (o *Operator) collection(resource, namespace string) kube.Collection {
	return kube.Collection{Path: o.path, Namespace: namespace, Resource: resource}
}

// Collection is one of the operator's resources, in every namespace.
func (o *Operator) Collection(resource string) kube.Collection { return o.collection(resource, "") }

// Stores lists the stores of both kinds.
func (o *Operator) Stores(ctx context.Context) ([]*Store, error) {
	var all []*Store
	for _, kind := range []string{KindClusterSecretStore, KindSecretStore} {
		found, _, err := kube.ListObjects(ctx, o.Client, o.collection(strings.ToLower(kind)+"s", ""), func(s *Store) bool {
			s.Kind = kind
			return true
		})
		// The operator can be installed without its cluster-wide kinds.
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// ExternalSecrets lists those that keep accepts. Watch continues from the version that it returns.
func (o *Operator) ExternalSecrets(ctx context.Context, keep func(*ExternalSecret) bool) ([]*ExternalSecret, string, error) {
	return kube.ListObjects(ctx, o.Client, o.collection("externalsecrets", ""), keep)
}

// ExternalSecret returns nil if there is none of that name.
func (o *Operator) ExternalSecret(ctx context.Context, namespace, name string) (*ExternalSecret, error) {
	return kube.FindObject[ExternalSecret](ctx, o.Client, o.collection("externalsecrets", namespace), name)
}

// ClusterExternalSecrets lists them all.
func (o *Operator) ClusterExternalSecrets(ctx context.Context) ([]*ClusterExternalSecret, error) {
	found, err := kube.ListAll[ClusterExternalSecret](ctx, o.Client, o.collection("clusterexternalsecrets", ""))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}

// Refresh sets the RefreshAnnotation of an ExternalSecret, and nothing else.
func (o *Operator) Refresh(ctx context.Context, namespace, name string, at time.Time) error {
	return o.Patch(ctx, o.collection("externalsecrets", namespace), name, refreshPatch(annotationPatch, at))
}

const annotationPatch = `{"metadata":{"annotations":{%q:%q}}}`

// RefreshChildren has a ClusterExternalSecret hand the RefreshAnnotation down.
// Put on a child, it would be wiped, often before the child's sync has started.
func (o *Operator) RefreshChildren(ctx context.Context, name string, at time.Time) error {
	return o.Patch(ctx, o.collection("clusterexternalsecrets", ""), name, refreshPatch(`{"spec":{"externalSecretMetadata":{"annotations":{%q:%q}}}}`, at))
}

func refreshPatch(format string, at time.Time) []byte {
	return fmt.Appendf(nil, format, RefreshAnnotation, at.UTC().Format(time.RFC3339))
}

// Watch calls seen for each change to an ExternalSecret after version, until
// seen returns false or the time is up. A deleted object has a DeletionTimestamp.
func (o *Operator) Watch(ctx context.Context, version string, limit time.Duration, seen func(*ExternalSecret) bool) error {
	return kube.WatchObjects(ctx, o.Client, o.collection("externalsecrets", ""), version, limit, func(e *ExternalSecret, deleted bool) bool {
		if deleted {
			e.Metadata.DeletionTimestamp = o.ServerTime()
		}
		return seen(e)
	})
}
