package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrConflict means that the Secret is no longer as it was read: read it again,
// and decide again. The write may have landed and been overtaken.
var ErrConflict = errors.New("the Secret changed after it was read")

// metadataManager is the field manager of the writes that change no value. The server
// keeps one time for each manager, and this one never comes to own any data.
const metadataManager = "secretseed-metadata"

// Write creates s, or updates it if it has a ResourceVersion, and returns what was stored.
func (c *Client) Write(ctx context.Context, namespace string, s *Secret) (*Secret, error) {
	verb := "update"
	if s.ResourceVersion == "" {
		verb = "create"
	}
	var stored corev1.Secret
	attempts := 0
	err := c.retry(ctx, c.patiently(requestTimeout), func(ctx context.Context) error {
		attempts++
		r := secrets(c.rest.Post(), namespace)
		if s.ResourceVersion != "" {
			r = secrets(c.rest.Put(), namespace).Name(s.Name)
		}
		if s.OnlyMetadata {
			r.Param("fieldManager", metadataManager)
		}
		return r.Body(s.toStored(namespace)).Do(ctx).Into(&stored)
	})
	switch {
	case err == nil:
		return fromStored(&stored), nil
	case !conflict(err):
		return nil, withhold(c.explain(err, verb, namespace), s.Values)
	case attempts > 1:
		return c.landed(ctx, namespace, s)
	}
	return nil, ErrConflict
}

// TryUpdate asks the server whether it would take that update, admission and all. Nothing is stored.
func (c *Client) TryUpdate(ctx context.Context, namespace string, s *Secret) error {
	err := c.retry(ctx, c.patiently(requestTimeout), func(ctx context.Context) error {
		return secrets(c.rest.Put(), namespace).Name(s.Name).Param("dryRun", metav1.DryRunAll).Body(s.toStored(namespace)).Do(ctx).Error()
	})
	switch {
	case err == nil:
		return nil
	case conflict(err):
		return ErrConflict
	}
	return withhold(c.explain(err, "update", namespace), s.Values)
}

// landed finds out whether a write conflicted with its own earlier attempt, whose reply was lost.
func (c *Client) landed(ctx context.Context, namespace string, sent *Secret) (*Secret, error) {
	stored, err := c.Get(ctx, namespace, sent.Name)
	if err != nil {
		return nil, err
	}
	if stored == nil || !stored.Same(sent) {
		return nil, ErrConflict
	}
	return stored, nil
}

// Delete removes s if it is still as it was read. A Secret that is gone already is no error.
func (c *Client) Delete(ctx context.Context, namespace string, s *Secret) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &s.uid, ResourceVersion: &s.ResourceVersion}}
	err := c.retry(ctx, c.patiently(requestTimeout), func(ctx context.Context) error {
		return secrets(c.rest.Delete(), namespace).Name(s.Name).Body(options).Do(ctx).Error()
	})
	switch {
	case err == nil || absent(err, "secrets"):
		return nil
	case conflict(err):
		return ErrConflict
	}
	return c.explain(err, "delete", namespace)
}

func conflict(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || absent(err, "secrets")
}

const eventTimeout = 5 * time.Second

// warningReasons are those of the Events that call for a person.
var warningReasons = []string{"OverlapStuck"}

// PostEvent tries once to record an Event on s.
func (c *Client) PostEvent(ctx context.Context, namespace string, s *Secret, reason, message string) error {
	ctx, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "secretseed-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: s.Name, UID: s.uid},
		Type:           corev1.EventTypeNormal, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: "secretseed"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if slices.Contains(warningReasons, reason) {
		event.Type = corev1.EventTypeWarning
	}
	if err := c.rest.Post().Namespace(namespace).Resource("events").MaxRetries(0).Body(event).Do(ctx).Error(); err != nil {
		return fmt.Errorf("posting an Event: %w", err)
	}
	return nil
}
