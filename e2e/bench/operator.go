package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/secretseed/secretseed/e2e/eso"
	"github.com/secretseed/secretseed/e2e/harness"
)

// tunedOperator has the operator work on as many Secrets at once as secretseed does, with no rate limit to speak of.
var tunedOperator = []string{fmt.Sprint("--concurrent=", parallelism), "--client-qps=10000", "--client-burst=10000", "--enable-flood-gate=false"}

const passwordGenerator = `apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: password}
spec: {length: 32, symbols: 0, noUpper: false, allowRepeat: true}
`

const generatedSecret = `{"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "metadata": {"name": %q},
"spec": {"refreshPolicy": "CreatedOnce", "dataFrom": [{"sourceRef": {"generatorRef":
{"apiVersion": "generators.external-secrets.io/v1alpha1", "kind": "Password", "name": "password"}}}]}}`

// againstOperator creates 1,000 passwords with secretseed, and with External Secrets Operator's Password
// generator. secretseed goes first, since the operator is still writing statuses when its time has ended.
func (b *bench) againstOperator(ctx context.Context) ([]row, error) {
	const n, factor, runsOfOurs = 1000, 8, 3
	return b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		operator, err := eso.Start(ctx, p.Cluster, tunedOperator...)
		if err != nil {
			return nil, err
		}
		defer operator.Stop()
		generate := func(ctx context.Context, n int) (sample, error) { return p.generate(ctx, operator, n) }
		// These warm both up, and show that the operator has started.
		if _, err := generate(ctx, models); err != nil {
			return nil, err
		}
		if _, _, err := p.seeded(ctx, models, plain); err != nil {
			return nil, err
		}
		ours, err := interleave(ctx, runsOfOurs*b.repeats, contender{"create 1,000", func(ctx context.Context) (sample, error) {
			_, took, err := p.seeded(ctx, n, plain)
			return took, err
		}})
		if err != nil {
			return nil, err
		}
		theirs, err := interleave(ctx, b.repeats, contender{"the Password generator", func(ctx context.Context) (sample, error) { return generate(ctx, n) }})
		if err != nil {
			return nil, err
		}
		return []row{timesFaster(factor, "Create 1,000, beside External Secrets Operator", ours[0], theirs[0], "its Password generator, tuned")}, nil
	})
}

// generate times the operator from the first of n ExternalSecrets until each has its Secret.
func (p *plane) generate(ctx context.Context, operator *eso.Operator, n int) (sample, error) {
	s, err := p.newSite(ctx)
	if err != nil {
		return sample{}, err
	}
	if err := operator.Apply(ctx, s.namespace, passwordGenerator); err != nil {
		return sample{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*harness.Patience)
	defer cancel()
	events, err := p.Admin.CoreV1().Secrets(s.namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return sample{}, err
	}
	defer events.Stop()
	return timed(func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			return inParallel(ctx, secretNames(n), func(ctx context.Context, name string) error {
				path := "/apis/external-secrets.io/v1/namespaces/" + s.namespace + "/externalsecrets"
				return p.Admin.RESTClient().Post().AbsPath(path).Body(fmt.Appendf(nil, generatedSecret, name)).Do(ctx).Error()
			})
		})
		context.AfterFunc(ctx, events.Stop)
		group.Go(func() error { return awaitPasswords(events, n) })
		return group.Wait()
	})
}

func awaitPasswords(events watch.Interface, n int) error {
	made := map[string]bool{}
	for event := range events.ResultChan() {
		if secret, ok := event.Object.(*corev1.Secret); ok && len(secret.Data["password"]) > 0 {
			made[secret.Name] = true
		}
		if len(made) == n {
			return nil
		}
	}
	return fmt.Errorf("the operator made only %d of %d passwords", len(made), n)
}
