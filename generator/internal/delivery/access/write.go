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

// settle does work. Whenever another run or the operator has got there first, it reads the namespace's objects again and starts over.
func (n *namespace) settle(ctx context.Context, work func() error) error {
	for attempt := 1; ; attempt++ {
		err := work()
		if lostRace := apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err); !lostRace || attempt == maxAttempts {
			return err
		}
		if err := n.surveyAgain(ctx); err != nil {
			return err
		}
	}
}

// put writes an object unless the cluster has it so already, and reports whether more than the ledger had to change.
func (n *namespace) put(ctx context.Context, want *object) (changed bool, err error) {
	have := n.found[want.id()]
	if changed = have == nil; !changed {
		if asked, ok := have.Spec.ChildMetadata.Annotations[api.RefreshAnnotation]; ok {
			want.Spec.ChildMetadata.Annotations = map[string]string{api.RefreshAnnotation: asked}
		}
		if changed = !sameJSON(want.content, have.content); !changed && sameLedger(have, want) {
			return false, nil
		}
		annotations := map[string]string{}
		maps.Copy(annotations, have.Metadata.Annotations)
		delete(annotations, ledgerAnnotation)
		maps.Copy(annotations, want.Metadata.Annotations)
		want.Metadata = have.Metadata
		want.Metadata.Annotations = annotations
	}
	if !n.DryRun {
		of := n.collection(want.Kind)
		want.APIVersion = strings.TrimPrefix(strings.TrimPrefix(of.Path, "/apis/"), "/api/")
		switch err := kube.PutObject(ctx, n.operator.Client, of, &want.Metadata, want); {
		case apierrors.IsAlreadyExists(err):
			return false, fmt.Errorf("%w, and lacks this release's labels: delete it", err)
		case err != nil:
			return false, fmt.Errorf("writing %s %s: %w", want.Kind, want.Metadata.Name, err)
		}
	}
	n.found[want.id()] = want
	return changed, nil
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
