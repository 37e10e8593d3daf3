package api

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	pageSize = 1000
	// listAttempts bounds how often a list starts again because its token expired.
	listAttempts = 3
)

type page[T any] struct {
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []*T            `json:"items"`
}

// query says what to list. Its fields and pageSize are optional.
type query struct {
	path, resource string
	// fields is a field selector.
	fields   string
	pageSize int
}

// list returns the objects under the path that keep accepts, and the list's resourceVersion.
func list[T any](ctx context.Context, c *Client, path, resource string, keep func(*T) bool) ([]*T, string, error) {
	return listBy(ctx, c, query{path: path, resource: resource}, keep)
}

// listOne returns the object of that name, or nil. Unlike a get, it needs no right besides list.
func listOne[T any](ctx context.Context, c *Client, q query, name string, nameOf func(*T) string) (*T, error) {
	q.fields = "metadata.name=" + name
	found, _, err := listBy(ctx, c, q, func(object *T) bool { return nameOf(object) == name })
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

func listBy[T any](ctx context.Context, c *Client, q query, keep func(*T) bool) ([]*T, string, error) {
	var kept []*T
	for token, attempt := "", 1; ; {
		request := c.rest.Get().AbsPath(q.path, q.resource).Param("limit", strconv.Itoa(cmp.Or(q.pageSize, pageSize)))
		if q.fields != "" {
			request.Param("fieldSelector", q.fields)
		}
		if token != "" {
			request.Param("continue", token)
		}
		next, err := fetch[page[T]](ctx, request)
		if apierrors.IsResourceExpired(err) && attempt < listAttempts {
			kept, token, attempt = nil, "", attempt+1
			continue
		} else if err != nil {
			return nil, "", fmt.Errorf("listing %s: %w", q.resource, err)
		}
		for _, item := range next.Items {
			if keep(item) {
				kept = append(kept, item)
			}
		}
		if token = next.Metadata.Continue; token == "" {
			return kept, next.Metadata.ResourceVersion, nil
		}
	}
}
