package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/kube"
)

// ErrNotInstalled means that the cluster serves no version of the Group that secretseed knows.
var ErrNotInstalled = errors.New("the cluster has no External Secrets Operator")

// Versions are those of the Group that secretseed knows, best first.
var Versions = []string{"v1", "v1beta1"}

// answerLasts is how long a Finder remembers what it has found, so that the steps of one pass do not each find that out.
const answerLasts = 15 * time.Second

// Finder looks for the operator in one cluster. It is safe for concurrent use.
type Finder struct {
	Client *kube.Client
	last   atomic.Pointer[answer]
}

// answer is what one look found. Its operator is nil if there was none.
type answer struct {
	operator *Operator
	at       time.Time
}

func (f *Finder) recent() *answer {
	if last := f.last.Load(); last != nil && time.Since(last.at) < answerLasts {
		return last
	}
	return nil
}

// Recall is Discover with no request, if the operator has just been found. It does not bring [Operator.ServerTime] up to date.
func (f *Finder) Recall(ctx context.Context) (*Operator, error) {
	if last := f.recent(); last != nil && last.operator != nil {
		return last.operator, nil
	}
	return f.Discover(ctx)
}

// Discover finds the version that the cluster serves, or returns ErrNotInstalled.
// Discovery needs no rights. A list would not do: without the right to it, the
// answer is Forbidden whether or not the operator is installed.
func (f *Finder) Discover(ctx context.Context) (*Operator, error) {
	if last := f.recent(); last != nil && last.operator == nil {
		return nil, ErrNotInstalled
	}
	served, err := f.Client.GroupVersions(ctx, Group)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("looking for External Secrets Operator: %w", err)
	}
	for _, version := range Versions {
		if slices.Contains(served, version) {
			operator := &Operator{Client: f.Client, path: "/apis/" + Group + "/" + version}
			f.last.Store(&answer{operator, time.Now()})
			return operator, nil
		}
	}
	f.last.Store(&answer{at: time.Now()})
	return nil, ErrNotInstalled
}
