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

// absentFor is how long a Finder remembers that there is no operator, so that the steps of one pass do not each find that out.
const absentFor = 15 * time.Second

// Finder looks for the operator in one cluster. It is safe for concurrent use.
type Finder struct {
	Client *kube.Client
	// absentSince is when Discover last found no operator.
	absentSince atomic.Pointer[time.Time]
}

// Discover finds the version that the cluster serves, or returns ErrNotInstalled.
// Discovery needs no rights. A list would not do: without the right to it, the
// answer is Forbidden whether or not the operator is installed.
func (f *Finder) Discover(ctx context.Context) (*Operator, error) {
	if since := f.absentSince.Load(); since != nil && time.Since(*since) < absentFor {
		return nil, ErrNotInstalled
	}
	served, err := f.Client.GroupVersions(ctx, Group)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("looking for External Secrets Operator: %w", err)
	}
	for _, version := range Versions {
		if slices.Contains(served, version) {
			return &Operator{Client: f.Client, path: "/apis/" + Group + "/" + version}, nil
		}
	}
	f.absentSince.Store(new(time.Now()))
	return nil, ErrNotInstalled
}
