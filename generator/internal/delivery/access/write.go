package access

import (
	"context"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
)

// maxAttempts bounds the races that are lost to another run.
const maxAttempts = 20

type objectID struct{ kind, name string }

func (o *object) id() objectID { return objectID{o.Kind, o.Metadata.Name} }

// put writes an object unless the cluster has it so already, and reports whether it had to.
// If another run or the operator has got there first, it reads the object and compares again.
func (n *namespace) put(ctx context.Context, want *object) (bool, error) {
	for attempt := 1; ; attempt++ {
		wrote, err := n.putOnce(ctx, new(*want))
		taken := apierrors.IsAlreadyExists(err)
		if !taken && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) || attempt == maxAttempts {
			return wrote, err
		}
		have, err := kube.FindObject[object](ctx, n.client, n.collection(want.Kind), want.Metadata.Name)
		switch delete(n.found, want.id()); {
		case err != nil:
			return false, err
		case have != nil:
			have.Kind, n.found[want.id()] = want.Kind, have
		case taken:
			return false, fmt.Errorf("%s %s exists, and lacks this release's labels: delete it", want.Kind, want.Metadata.Name)
		}
	}
}

func (n *namespace) putOnce(ctx context.Context, want *object) (bool, error) {
	if have := n.found[want.id()]; have != nil {
		if asked, ok := have.Spec.ChildMetadata.Annotations[api.RefreshAnnotation]; ok {
			want.Spec.ChildMetadata.Annotations = map[string]string{api.RefreshAnnotation: asked}
		}
		withdrawn := want.Metadata.Annotations[withdrawnAnnotation]
		if sameJSON(want.content, have.content) && withdrawn == have.Metadata.Annotations[withdrawnAnnotation] {
			return false, nil
		}
		annotations := map[string]string{}
		maps.Copy(annotations, have.Metadata.Annotations)
		delete(annotations, withdrawnAnnotation)
		maps.Copy(annotations, want.Metadata.Annotations)
		want.Metadata = have.Metadata
		want.Metadata.Annotations = annotations
	}
	if !n.DryRun {
		of := n.collection(want.Kind)
		want.APIVersion = strings.TrimPrefix(strings.TrimPrefix(of.Path, "/apis/"), "/api/")
		if err := kube.PutObject(ctx, n.operator.Client, of, &want.Metadata, want); err != nil {
			return false, fmt.Errorf("writing %s %s: %w", want.Kind, want.Metadata.Name, err)
		}
	}
	n.found[want.id()] = want
	return true, nil
}

// remove deletes an object, if the cluster has it.
func (n *namespace) remove(ctx context.Context, id objectID) error {
	if o := n.found[id]; o != nil && !n.DryRun {
		if err := n.operator.DeleteObject(ctx, n.collection(id.kind), &o.Metadata); err != nil {
			return fmt.Errorf("deleting %s %s: %w", id.kind, id.name, err)
		}
	}
	delete(n.found, id)
	return nil
}
