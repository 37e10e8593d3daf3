package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// plane is a control plane that no earlier group has filled.
type plane struct {
	*bench
	*harness.Cluster
}

func (b *bench) onFreshPlane(ctx context.Context, work func(*plane) ([]row, error)) ([]row, error) {
	cluster, err := harness.Start(ctx, harness.Options{Benchmark: true})
	if err != nil {
		return nil, err
	}
	defer cluster.Stop()
	return work(&plane{b, cluster})
}

// site is a new namespace, and a ServiceAccount with a Role there.
type site struct {
	plane     *plane
	namespace string
	user      *harness.User
	// spec is the path of what secretseed applies here, if it does.
	spec string
}

func (p *plane) newSite(ctx context.Context) (s *site, err error) {
	s = &site{plane: p, namespace: "bench-" + strings.ToLower(rand.Text()[:8])}
	if err := p.CreateNamespace(ctx, s.namespace); err != nil {
		return nil, err
	}
	s.user, err = p.NewUser(ctx, s.namespace, harness.DefaultRules()...)
	return s, err
}

// siteWith returns a new site that holds those Secrets.
func (p *plane) siteWith(ctx context.Context, bodies map[string]*corev1.Secret) (*site, error) {
	s, err := p.newSite(ctx)
	if err != nil {
		return nil, err
	}
	client, err := s.bare(unlimited)
	if err != nil {
		return nil, err
	}
	return s, client.postAll(ctx, bodies)
}

// seeded returns a new site in which secretseed has created n Secrets, and what that took.
func (p *plane) seeded(ctx context.Context, n int, fields shape) (*site, sample, error) {
	s, err := p.newSite(ctx)
	if err != nil {
		return nil, sample{}, err
	}
	took, err := s.seed(ctx, n, fields)
	return s, took, err
}

func (s *site) seed(ctx context.Context, n int, fields shape) (took sample, err error) {
	if s.spec, err = s.plane.spec(n, fields); err != nil {
		return took, err
	}
	if took, err = s.apply(ctx); err != nil {
		return took, err
	}
	stored, err := s.stored(ctx)
	for i := 0; i < n && err == nil; i++ {
		if secret := stored[secretName(i)]; secret == nil || len(secret.Data) == 0 {
			err = fmt.Errorf("apply did not create %s", secretName(i))
		} else if stored[harness.CompanionName(secret.Name)] == nil {
			err = fmt.Errorf("apply gave %s no companion, so a bare list would lack it", secret.Name)
		}
	}
	return took, err
}

func (s *site) apply(ctx context.Context) (sample, error) {
	return s.run(ctx, s.user.Kubeconfig, "apply")
}

func (s *site) rotateAll(ctx context.Context) (sample, error) {
	return s.run(ctx, s.user.Kubeconfig, "rotate", "--all")
}

func (s *site) run(ctx context.Context, kubeconfig string, args ...string) (sample, error) {
	args = append(args, "-f", s.spec, "-n", s.namespace, "--kubeconfig", kubeconfig, "--timeout", "30m")
	return s.plane.measure(ctx, s.plane.secretseed, args...)
}

// stored returns secretseed's Secrets as it sent them: without what the server added.
func (s *site) stored(ctx context.Context) (map[string]*corev1.Secret, error) {
	client, err := s.bare(unlimited)
	if err != nil {
		return nil, err
	}
	secrets, err := client.list(ctx)
	for _, secret := range secrets {
		secret.ObjectMeta = metav1.ObjectMeta{Name: secret.Name, Labels: secret.Labels, Annotations: secret.Annotations}
	}
	return secrets, err
}
