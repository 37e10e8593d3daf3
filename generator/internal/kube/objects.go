package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// This file reaches objects of any kind. They travel as JSON, and are decoded
// into small types that have only the fields that secretseed reads.

// Collection is the objects of one kind.
type Collection struct {
	// Path is that of their group and version, such as /apis/apps/v1.
	Path string
	// Namespace is empty for all namespaces, and for a kind that has none.
	Namespace string
	Resource  string
	// Fields and Labels are selectors, and may be empty.
	Fields, Labels string
	// OnlyMetadata asks the server to leave out the rest of each object.
	OnlyMetadata bool
}

// CorePath is the Path of the core group.
const CorePath = "/api/v1"

// Named narrows the collection to the objects of one name.
func (of Collection) Named(name string) Collection {
	of.Fields = "metadata.name=" + name
	return of
}

func (of Collection) address(r *rest.Request) *rest.Request {
	r.AbsPath(of.Path).NamespaceIfScoped(of.Namespace, of.Namespace != "").Resource(of.Resource)
	return r.SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0)
}

// pageSize is smaller for pods, each of which is some ten kilobytes of JSON.
func (of Collection) pageSize() int {
	if of.Resource == "pods" {
		return 250
	}
	return 1000
}

// ListObjects returns the objects that keep accepts, and the list's resourceVersion. It holds
// one page of the others at a time. If the list has to start again, keep sees some objects twice.
func ListObjects[T any](ctx context.Context, c *Client, of Collection, keep func(*T) bool) (kept []*T, version string, err error) {
	request := func() *rest.Request {
		r := of.address(c.rest.Get()).Param("limit", strconv.Itoa(of.pageSize()))
		if of.Fields != "" {
			r.Param("fieldSelector", of.Fields)
		}
		if of.Labels != "" {
			r.Param("labelSelector", of.Labels)
		}
		if of.OnlyMetadata {
			r.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
		}
		return r
	}
	err = c.eachPage(ctx, c.briefly(), request, func(ctx context.Context, r *rest.Request, first bool) (string, error) {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []*T            `json:"items"`
		}
		if err := decodeReply(r.Do(ctx), &page); err != nil {
			return "", err
		}
		if first {
			kept = nil
		}
		for _, item := range page.Items {
			if keep(item) {
				kept = append(kept, item)
			}
		}
		version = page.Metadata.ResourceVersion
		return page.Metadata.Continue, nil
	})
	if err != nil {
		return nil, "", fmt.Errorf("listing %s: %w", of.Resource, err)
	}
	return kept, version, nil
}

// ListAll returns every object of the collection.
func ListAll[T any](ctx context.Context, c *Client, of Collection) ([]*T, error) {
	all, _, err := ListObjects(ctx, c, of, func(*T) bool { return true })
	return all, err
}

// FindObject returns the object of that name, or nil. Unlike a get, it needs no right besides list.
func FindObject[T any](ctx context.Context, c *Client, of Collection, name string) (*T, error) {
	found, err := ListAll[T](ctx, c, of.Named(name))
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// GroupVersions returns the versions in which the server has an API group. It needs no rights.
func (c *Client) GroupVersions(ctx context.Context, group string) ([]string, error) {
	var found metav1.APIGroup
	err := c.retry(ctx, c.briefly(), func(ctx context.Context) error {
		return decodeReply(c.rest.Get().AbsPath("/apis", group).SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0).Do(ctx), &found)
	})
	var versions []string
	for _, served := range found.Versions {
		versions = append(versions, served.Version)
	}
	return versions, err
}

// SecretAnnotations reads a Secret's annotations without its data.
func (c *Client) SecretAnnotations(ctx context.Context, namespace, name string) (map[string]string, error) {
	var secret metav1.PartialObjectMetadata
	err := c.retry(ctx, c.briefly(), func(ctx context.Context) error {
		r := secrets(c.rest.Get(), namespace).Name(name).SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
		return decodeReply(r.Do(ctx), &secret)
	})
	return secret.Annotations, err
}

// patchManager must not start with "kubectl": Flux undoes what such managers set.
const patchManager = "secretseed"

// Patch sends a JSON merge patch. It tries again only when the server was too busy to take it:
// after any other error it may have landed, and the next pass sees whether it did.
func (c *Client) Patch(ctx context.Context, of Collection, name string, patch []byte) error {
	whileBusy := patience{pageTimeout, func(err error, _ int, elapsed time.Duration) bool {
		return apierrors.IsTooManyRequests(err) && elapsed < shortPatience
	}}
	return c.retry(ctx, whileBusy, func(ctx context.Context) error {
		return of.address(c.rest.Patch(types.MergePatchType)).Name(name).Param("fieldManager", patchManager).Body(patch).Do(ctx).Error()
	})
}

// WatchObjects calls seen for each change after version, until seen returns false or the time is up.
func WatchObjects[T any](ctx context.Context, c *Client, of Collection, version string, limit time.Duration, seen func(object *T, deleted bool) bool) error {
	ctx, cancel := context.WithTimeout(ctx, limit+pageTimeout)
	defer cancel()
	stream, err := of.address(c.rest.Get()).Param("watch", "true").
		Param("resourceVersion", version).Param("timeoutSeconds", strconv.Itoa(int(limit.Seconds()))).Stream(ctx)
	if err != nil {
		return fmt.Errorf("watching %s: %w", of.Resource, err)
	}
	defer stream.Close()
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object T               `json:"object"`
		}
		switch err := decoder.Decode(&event); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("watching %s: %w", of.Resource, err)
		case event.Type == watch.Error:
			return fmt.Errorf("watching %s: %w", of.Resource, errWatchEnded)
		case !seen(&event.Object, event.Type == watch.Deleted):
			return nil
		}
	}
}

func decodeReply[T any](result rest.Result, into *T) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}
