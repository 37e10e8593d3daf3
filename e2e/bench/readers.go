package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/secretseed/secretseed/e2e/eso"
)

const (
	// Each of readSecrets has a copy in one of the readingNamespaces.
	readSecrets, readingNamespaces = 1000, 100
	readersHome                    = "global-secrets"
)

// readerKinds are the collections that hold what secretseed makes for readers, each before those that rely on it.
var readerKinds = []string{
	"/api/v1/namespaces/" + readersHome + "/secrets",
	"/api/v1/namespaces/" + readersHome + "/serviceaccounts",
	"/apis/rbac.authorization.k8s.io/v1/namespaces/" + readersHome + "/roles",
	"/apis/rbac.authorization.k8s.io/v1/namespaces/" + readersHome + "/rolebindings",
	"/apis/external-secrets.io/v1/clustersecretstores",
	"/apis/external-secrets.io/v1/clusterexternalsecrets",
}

func readerName(i int) string { return fmt.Sprintf("team-%03d", i%readingNamespaces) }

func copied(i int) string {
	return plain(i) + fmt.Sprintf("  readers: [{namespace: %s, as: %s}]\n", readerName(i), secretName(i))
}

// readers gives each run a control plane and an operator of its own. The baseline sends
// what the run before it made, so unlike other contenders these two keep their order.
func (b *bench) readers(ctx context.Context) ([]row, error) {
	const maxRequests = 20
	spec, err := b.spec(readSecrets, copied)
	if err != nil {
		return nil, err
	}
	var ours, direct series
	var made map[string][]unstructured.Unstructured
	var noOp *traffic
	for range b.repeats {
		err := b.withChart(ctx, spec, func(s *site) error {
			took, err := s.untilTheLastCopy(ctx, "apply", func() error {
				run, err := s.apply(ctx)
				run.log("apply")
				return err
			})
			if ours = append(ours, took); err != nil {
				return err
			}
			if made, err = s.madeForReaders(ctx); err != nil {
				return err
			}
			noOp, err = s.count(ctx, "apply")
			return err
		})
		if err != nil {
			return nil, err
		}
		err = b.withChart(ctx, spec, func(s *site) error {
			took, err := s.untilTheLastCopy(ctx, "direct", func() error { return s.postDirectly(ctx, made) })
			direct = append(direct, took)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	writes, requests := noOp.writes.Load(), noOp.reads.Load()+noOp.writes.Load()
	return []row{
		atMost(1.2, "Create 1,000, until the last copy is in one of 100 namespaces", ours, direct, "creating the same objects directly"),
		{
			work: "Requests of a no-op over those", ours: fmt.Sprintf("%d, with %d writes", requests, writes),
			target: fmt.Sprintf("≤ %d, no write", maxRequests), met: requests <= maxRequests && writes == 0,
		},
	}, nil
}

// withChart starts a control plane with the operator, the chart and the reading namespaces. The site's user is the chart's account.
func (b *bench) withChart(ctx context.Context, spec string, work func(*site) error) error {
	_, err := b.onFreshPlane(ctx, func(p *plane) ([]row, error) {
		operator, err := eso.Start(ctx, p.Cluster)
		if err != nil {
			return nil, err
		}
		defer operator.Stop()
		release := eso.Release{Namespace: readersHome, SpecFile: spec}
		for i := range readingNamespaces {
			release.Serves = append(release.Serves, readerName(i))
		}
		for _, namespace := range slices.Concat(release.Serves, []string{readersHome}) {
			if err := p.CreateNamespace(ctx, namespace); err != nil {
				return nil, err
			}
		}
		s := &site{plane: p, namespace: readersHome, spec: spec}
		if s.user, _, err = operator.Install(ctx, release); err != nil {
			return nil, err
		}
		return nil, work(s)
	})
	return err
}

// untilTheLastCopy measures from the start of create until every copy has been seen with a value.
func (s *site) untilTheLastCopy(ctx context.Context, name string, create func() error) (took sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		took, err = timed(func() error { return s.awaitCopies(ctx) })
		return err
	})
	group.Go(create)
	if err = group.Wait(); err == nil {
		took.log(name + ", to the last copy")
	}
	return took, err
}

// awaitCopies watches again whenever the server ends a watch. Each one starts with the copies that exist.
func (s *site) awaitCopies(ctx context.Context) error {
	arrived := map[string]bool{}
	for {
		events, err := s.plane.Admin.CoreV1().Secrets("").Watch(ctx, metav1.ListOptions{LabelSelector: "secretseed.dev/copy", ResourceVersion: "0"})
		if err != nil {
			return fmt.Errorf("after %d of %d copies: %w", len(arrived), readSecrets, err)
		}
		for event := range events.ResultChan() {
			if secret, ok := event.Object.(*corev1.Secret); ok && len(secret.Data["password"]) > 0 {
				arrived[secret.Name] = true
			}
			if len(arrived) == readSecrets {
				events.Stop()
				return nil
			}
		}
	}
}

// madeForReaders returns secretseed's objects by collection, without what the server and the operator added.
func (s *site) madeForReaders(ctx context.Context) (map[string][]unstructured.Unstructured, error) {
	made := map[string][]unstructured.Unstructured{}
	for i, path := range readerKinds {
		label := "secretseed.dev/reader"
		if i == 0 {
			label = "secretseed.dev/owner"
		}
		body, err := s.plane.Admin.RESTClient().Get().AbsPath(path).Param("labelSelector", label).SetHeader("Accept", "application/json").DoRaw(ctx)
		if err != nil {
			return nil, err
		}
		var list unstructured.UnstructuredList
		if err := list.UnmarshalJSON(body); err != nil {
			return nil, err
		}
		for _, o := range list.Items {
			for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "finalizers"} {
				unstructured.RemoveNestedField(o.Object, "metadata", field)
			}
			unstructured.RemoveNestedField(o.Object, "status")
			// A store names the API server that it was made for.
			unstructured.RemoveNestedField(o.Object, "spec", "provider", "kubernetes", "server")
		}
		made[path] = list.Items
	}
	return made, nil
}

// postDirectly creates the objects as the cluster's admin, whom no policy checks, one kind after another.
func (s *site) postDirectly(ctx context.Context, made map[string][]unstructured.Unstructured) error {
	server := map[string]string{"url": s.plane.URL, "caBundle": base64.StdEncoding.EncodeToString(s.plane.CA)}
	for _, path := range readerKinds {
		var group errgroup.Group
		group.SetLimit(32)
		for _, o := range made[path] {
			group.Go(func() error {
				if o.GetKind() == "ClusterSecretStore" {
					if err := unstructured.SetNestedStringMap(o.Object, server, "spec", "provider", "kubernetes", "server"); err != nil {
						return err
					}
				}
				body, err := json.Marshal(o.Object)
				if err != nil {
					return err
				}
				return s.plane.Admin.RESTClient().Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}
