package main

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/secretseed/secretseed/e2e/harness"
)

// These are secretseed's own.
const (
	parallelism = 32
	pageSize    = 500
	// longPageSize is that of each page of small Secrets but the first.
	longPageSize = 2000
	ownSecrets   = harness.OwnerLabel + "=default"
)

// Rates, in requests a second.
const (
	unlimited   = -1
	defaultRate = rest.DefaultQPS
)

// bare makes the baselines' requests with client-go alone, set up as secretseed sets it up.
type bare struct {
	secrets typedcorev1.SecretInterface
	events  typedcorev1.EventInterface
	pods    typedcorev1.PodInterface
}

// bare returns a client that acts as the site's user, and has yet to connect.
func (s *site) bare(rate float32) (*bare, error) {
	config := rest.CopyConfig(s.user.Config)
	config.QPS, config.UserAgent = rate, "secretseed"
	config.ContentType, config.DisableCompression = runtime.ContentTypeProtobuf, true
	config.Dial = new(net.Dialer).DialContext // A dialer of its own keeps it from sharing a connection.
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &bare{secrets: core.Secrets(s.namespace), events: core.Events(s.namespace), pods: core.Pods(s.namespace)}, nil
}

func (s *site) timeBare(rate float32, work func(*bare) error) (sample, error) {
	client, err := s.bare(rate)
	if err != nil {
		return sample{}, err
	}
	return timed(func() error { return work(client) })
}

func inParallel[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

func (c *bare) list(ctx context.Context) (map[string]*corev1.Secret, error) {
	return c.listInPages(ctx, longPageSize)
}

// listInPages asks for that many in each page but the first.
func (c *bare) listInPages(ctx context.Context, size int64) (map[string]*corev1.Secret, error) {
	secrets := map[string]*corev1.Secret{}
	for options := (metav1.ListOptions{LabelSelector: ownSecrets, Limit: pageSize}); ; {
		page, err := c.secrets.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			secrets[page.Items[i].Name] = &page.Items[i]
		}
		if options.Continue, options.Limit = page.Continue, size; page.Continue == "" {
			return secrets, nil
		}
	}
}

func (c *bare) post(ctx context.Context, body *corev1.Secret) error {
	_, err := c.secrets.Create(ctx, body, metav1.CreateOptions{})
	return err
}

func (c *bare) postAll(ctx context.Context, bodies map[string]*corev1.Secret) error {
	return inParallel(ctx, slices.Collect(maps.Values(bodies)), c.post)
}

// inWriteOrder names the two objects of a Secret. A value is saved before it is published.
func inWriteOrder(name string) []string { return []string{harness.CompanionName(name), name} }

// postPairs posts each Secret after its companion, in the order of names.
func (c *bare) postPairs(ctx context.Context, names []string, bodies map[string]*corev1.Secret) error {
	return inParallel(ctx, names, func(ctx context.Context, name string) error {
		for _, object := range inWriteOrder(name) {
			if err := c.post(ctx, bodies[object]); err != nil {
				return err
			}
		}
		return nil
	})
}

// getThenCreate is the obvious loop, one Secret after another.
func (c *bare) getThenCreate(ctx context.Context, names []string, bodies map[string]*corev1.Secret) error {
	for _, name := range names {
		if _, err := c.secrets.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("want %s to be absent (%w)", name, err)
		}
		if err := c.postPairs(ctx, []string{name}, bodies); err != nil {
			return err
		}
	}
	return nil
}

// rotate lists, and then for each of names updates the companion, updates the
// Secret and, unless event is nil, posts a copy of it.
func (c *bare) rotate(ctx context.Context, names []string, bodies map[string]*corev1.Secret, event *corev1.Event) error {
	listed, err := c.list(ctx)
	if err != nil {
		return err
	}
	return inParallel(ctx, names, func(ctx context.Context, name string) error {
		for _, object := range inWriteOrder(name) {
			if _, err := c.put(ctx, replacing(listed[object], bodies[object])); err != nil {
				return err
			}
		}
		if event == nil {
			return nil
		}
		return c.postEvent(ctx, event, listed[name])
	})
}

// replacing returns body as an update of listed.
func replacing(listed, body *corev1.Secret) *corev1.Secret {
	update := *body
	update.UID, update.ResourceVersion = listed.UID, listed.ResourceVersion
	return &update
}

func (c *bare) put(ctx context.Context, body *corev1.Secret) (*corev1.Secret, error) {
	stored, err := c.secrets.Update(ctx, body, metav1.UpdateOptions{})
	if err == nil && stored.ResourceVersion == body.ResourceVersion {
		err = fmt.Errorf("the update of %s changed nothing, so it cost the server no write", body.Name)
	}
	return stored, err
}

// postEvent posts a copy of model on the Secret.
func (c *bare) postEvent(ctx context.Context, model *corev1.Event, secret *corev1.Secret) error {
	body := *model
	body.ObjectMeta = metav1.ObjectMeta{GenerateName: model.GenerateName}
	body.InvolvedObject.Namespace, body.InvolvedObject.Name, body.InvolvedObject.UID = secret.Namespace, secret.Name, secret.UID
	_, err := c.events.Create(ctx, &body, metav1.CreateOptions{})
	return err
}
