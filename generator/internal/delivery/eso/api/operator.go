package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Operator is a Client for a cluster that has External Secrets Operator.
type Operator struct {
	*Client
	path string
}

// Stores lists the stores of both kinds.
func (o *Operator) Stores(ctx context.Context) ([]*Store, error) {
	var all []*Store
	for _, kind := range []string{KindClusterSecretStore, KindSecretStore} {
		found, _, err := listPatiently(ctx, o.Client, o.path, strings.ToLower(kind)+"s", func(s *Store) bool {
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
	return listPatiently(ctx, o.Client, o.path, "externalsecrets", keep)
}

// ExternalSecret returns nil if there is none of that name.
func (o *Operator) ExternalSecret(ctx context.Context, namespace, name string) (*ExternalSecret, error) {
	q := query{path: o.path + "/namespaces/" + namespace, resource: "externalsecrets"}
	return listOne(ctx, o.Client, q, name, func(e *ExternalSecret) string { return e.Metadata.Name })
}

// ClusterExternalSecrets lists them all.
func (o *Operator) ClusterExternalSecrets(ctx context.Context) ([]*ClusterExternalSecret, error) {
	found, _, err := listPatiently(ctx, o.Client, o.path, "clusterexternalsecrets", func(*ClusterExternalSecret) bool { return true })
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}

// Refresh sets the RefreshAnnotation of an ExternalSecret, and nothing else.
func (o *Operator) Refresh(ctx context.Context, namespace, name string, at time.Time) error {
	request := o.patch().Namespace(namespace).Resource("externalsecrets").Name(name)
	return annotate(ctx, request, annotationPatch, at)
}

const annotationPatch = `{"metadata":{"annotations":{%q:%q}}}`

// RefreshChildren has a ClusterExternalSecret hand the RefreshAnnotation down.
// Put on a child, it would be wiped, often before the child's sync has started.
func (o *Operator) RefreshChildren(ctx context.Context, name string, at time.Time) error {
	request := o.patch().Resource("clusterexternalsecrets").Name(name)
	return annotate(ctx, request, `{"spec":{"externalSecretMetadata":{"annotations":{%q:%q}}}}`, at)
}

func (o *Operator) patch() *rest.Request {
	return o.rest.Patch(types.MergePatchType).AbsPath(o.path).Param("fieldManager", fieldManager)
}

func annotate(ctx context.Context, request *rest.Request, patch string, at time.Time) error {
	body := fmt.Appendf(nil, patch, RefreshAnnotation, at.UTC().Format(time.RFC3339))
	return request.Body(body).Timeout(requestTimeout).Do(ctx).Error()
}

// Watch calls seen for each change to an ExternalSecret after version, until
// seen returns false or the time is up. A deleted object has a DeletionTimestamp.
func (o *Operator) Watch(ctx context.Context, version string, limit time.Duration, seen func(*ExternalSecret) bool) error {
	ctx, cancel := context.WithTimeout(ctx, limit+requestTimeout)
	defer cancel()
	stream, err := o.rest.Get().AbsPath(o.path, "externalsecrets").Param("watch", "true").
		Param("resourceVersion", version).Param("timeoutSeconds", strconv.Itoa(int(limit.Seconds()))).Stream(ctx)
	if err != nil {
		return fmt.Errorf("watching externalsecrets: %w", err)
	}
	defer func() { _ = stream.Close() }()
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   string         `json:"type"`
			Object ExternalSecret `json:"object"`
		}
		// An error event fails to decode, because its status is a string, and so ends the watch.
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("watching externalsecrets: %w", err)
		}
		if event.Type == "DELETED" {
			event.Object.Metadata.DeletionTimestamp = o.ServerTime()
		}
		if !seen(&event.Object) {
			return nil
		}
	}
}
