// Package consumers measures how long a rotation takes to reach its consumers,
// beside the least that the real External Secrets Operator needs for them.
package consumers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretseed/secretseed/e2e/eso"
	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	// Count is the number of ExternalSecrets.
	Count = 100
	// Allowance is how much longer than the baseline a rotation may take.
	Allowance = 2 * time.Second

	sources = "global-secrets"
	apps    = "apps"
	// rest lets the operator's client, which is rate-limited, regain its burst between runs.
	rest = 5 * time.Second
)

// Result has the median times from the start of a change until every consumer holds the new value.
type Result struct {
	// Rotation is that of secretseed rotate.
	Rotation time.Duration
	// Direct is that of one patch to the Secret, and one annotation on each consumer.
	Direct time.Duration
}

type bench struct {
	*harness.Cluster
	account *harness.User
	spec    string
}

// Measure starts a control plane and an operator of its own, and takes the medians of so many runs.
func Measure(ctx context.Context, runs int) (Result, error) {
	cluster, err := harness.Start(ctx, harness.Options{Benchmark: true})
	if err != nil {
		return Result{}, err
	}
	defer cluster.Stop()
	operator, err := eso.Start(ctx, cluster)
	if err != nil {
		return Result{}, err
	}
	defer operator.Stop()
	b := &bench{Cluster: cluster, spec: filepath.Join(cluster.Dir, "spec.yaml")}
	if err := b.prepare(ctx, operator); err != nil {
		return Result{}, err
	}
	var rotations, directs []time.Duration
	for range max(runs, 1) {
		direct, err := b.time(ctx, b.annotate)
		if err != nil {
			return Result{}, err
		}
		rotation, err := b.time(ctx, func(ctx context.Context) error { return b.secretseed(ctx, "rotate", "app") })
		if err != nil {
			return Result{}, err
		}
		log.Printf("  rotate %s, annotate directly %s", rotation.Round(time.Millisecond), direct.Round(time.Millisecond))
		rotations, directs = append(rotations, rotation), append(directs, direct)
	}
	slices.Sort(rotations)
	slices.Sort(directs)
	return Result{Rotation: rotations[len(rotations)/2], Direct: directs[len(directs)/2]}, nil
}

func (b *bench) prepare(ctx context.Context, operator *eso.Operator) (err error) {
	spec := []byte("- {name: app, data: [{key: password}]}\n")
	if err := errors.Join(os.WriteFile(b.spec, spec, 0o600), b.CreateNamespace(ctx, sources), b.CreateNamespace(ctx, apps)); err != nil {
		return err
	}
	if b.account, _, err = operator.Install(ctx, eso.Release{Namespace: sources, SpecFile: b.spec, Serves: []string{apps}}); err != nil {
		return err
	}
	if err := b.secretseed(ctx, "apply"); err != nil {
		return err
	}
	var manifest strings.Builder
	for i := range Count {
		fmt.Fprintf(&manifest, `---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: consumer-%d}
spec: {secretStoreRef: {kind: ClusterSecretStore, name: %s}, dataFrom: [{extract: {key: app}}]}
`, i, sources)
	}
	if err := operator.Apply(ctx, apps, manifest.String()); err != nil {
		return err
	}
	return b.secretseed(ctx, "apply", "--wait")
}

func (b *bench) secretseed(ctx context.Context, args ...string) error {
	binary, err := harness.Binary()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, binary, append(args, "-f", b.spec)...)
	cmd.Env = []string{"KUBECONFIG=" + b.account.Kubeconfig}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("secretseed %s: %w\n%s", args[0], err, out)
	}
	return nil
}

// annotate is the baseline.
func (b *bench) annotate(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"stringData":{"password":%q}}`, (rand.Text() + rand.Text())[:32])
	if _, err := b.Admin.CoreV1().Secrets(sources).Patch(ctx, "app", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	annotation := fmt.Appendf(nil, `{"metadata":{"annotations":{"force-sync":%q}}}`, rand.Text())
	var group errgroup.Group
	group.SetLimit(16)
	for i := range Count {
		group.Go(func() error {
			path := fmt.Sprintf("/apis/external-secrets.io/v1/namespaces/%s/externalsecrets/consumer-%d", apps, i)
			return b.Admin.RESTClient().Patch(types.MergePatchType).AbsPath(path).Body(annotation).Do(ctx).Error()
		})
	}
	return group.Wait()
}

// time returns how long it takes from the start of change until every target has the source's new value.
func (b *bench) time(ctx context.Context, change func(context.Context) error) (time.Duration, error) {
	// secretseed waits for the end of the second in which it wrote, so runs must not start in step with the clock.
	time.Sleep(rest + mathrand.N(time.Second))
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	targets := b.Admin.CoreV1().Secrets(apps)
	before, err := targets.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return 0, err
	}
	events, err := targets.Watch(ctx, metav1.ListOptions{ResourceVersion: before.ResourceVersion})
	if err != nil {
		return 0, err
	}
	defer events.Stop()
	old, err := b.password(ctx)
	if err != nil {
		return 0, err
	}

	// The targets are watched meanwhile, since a command may go on after the last of them has the value.
	var group errgroup.Group
	var took time.Duration
	holders, start := map[string]string{}, time.Now()
	group.Go(func() error {
		for event := range events.ResultChan() {
			if target, ok := event.Object.(*corev1.Secret); ok && string(target.Data["password"]) != old {
				holders[target.Name] = string(target.Data["password"])
			}
			if took = time.Since(start); len(holders) == Count {
				return nil
			}
		}
		return fmt.Errorf("only %d of %d consumers got a new value", len(holders), Count)
	})
	if err := change(ctx); err != nil {
		return 0, err
	}
	current, err := b.password(ctx)
	if err := errors.Join(err, group.Wait()); err != nil {
		return 0, err
	}
	for name, password := range holders {
		if password != current {
			return 0, fmt.Errorf("%s got another value than the source's", name)
		}
	}
	return took, nil
}

func (b *bench) password(ctx context.Context) (string, error) {
	source, err := b.Admin.CoreV1().Secrets(sources).Get(ctx, "app", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return string(source.Data["password"]), nil
}
