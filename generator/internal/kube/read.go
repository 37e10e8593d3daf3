package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// PageSize is the number of Secrets that a list asks for at a time.
const PageSize = 500

// For each page, the API server goes through all that is left of the list. So a list of
// 100,000 costs it less than half as much in long pages, which are for small Secrets only.
const (
	longPageSize = 2000
	smallSecret  = 4 << 10
)

// Get returns nil, and no error, only if the server says that this Secret does not exist.
func (c *Client) Get(ctx context.Context, namespace, name string) (*Secret, error) {
	var stored corev1.Secret
	err := c.retry(ctx, c.patiently(requestTimeout), func(ctx context.Context) error {
		return secrets(c.rest.Get(), namespace).Name(name).Do(ctx).Into(&stored)
	})
	switch {
	case absent(err, "secrets"):
		return nil, nil //nolint:nilnil // Absence is an answer, not an error.
	case err != nil:
		return nil, c.explain(err, "get", namespace)
	}
	return fromStored(&stored), nil
}

// Query selects Secrets of a namespace by label.
type Query struct {
	Namespace string
	Selector  string
	PageSize  int
	// LongPages lets a page be longer than that, after one of small Secrets.
	LongPages bool
	// Keep, if not nil, says which of them to hold on to.
	Keep func(name string) bool
}

// List is the Secrets that matched a Query at one moment, however many pages it took.
type List struct {
	Secrets         map[string]*Packed
	ResourceVersion string
}

func (c *Client) list(ctx context.Context, q Query) (*List, error) {
	var list List
	var packer packer
	var decoder pageDecoder
	usualSize := q.PageSize
	err := c.pages(ctx, &q, func(ctx context.Context, r *rest.Request, first bool) (string, error) {
		page, err := r.Stream(ctx)
		if err != nil {
			return "", err
		}
		defer page.Close()
		if first {
			list.Secrets = map[string]*Packed{}
		}
		count := 0
		meta, err := decoder.decode(page, func(secret *corev1.Secret) {
			if count++; q.Keep == nil || q.Keep(secret.Name) {
				list.Secrets[secret.Name] = packer.pack(secret)
			}
		})
		if first {
			list.ResourceVersion = meta.ResourceVersion
		}
		if q.PageSize = usualSize; q.LongPages && decoder.body.Len() < smallSecret*count {
			q.PageSize = longPageSize
		}
		return meta.Continue, err
	})
	return &list, err
}

// Names reads names alone. It asks for a table, since even the metadata of a
// Secret made by `kubectl apply` holds a copy of all its data.
func (c *Client) Names(ctx context.Context, q Query) (map[string]bool, error) {
	var names map[string]bool
	err := c.pages(ctx, &q, func(ctx context.Context, r *rest.Request, first bool) (string, error) {
		result := r.SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").Param("includeObject", "None").Do(ctx)
		if err := result.Error(); err != nil {
			return "", err
		}
		body, _ := result.Raw()
		if first {
			names = map[string]bool{}
		}
		return readTable(body, names)
	})
	return names, err
}

var errNoTable = errors.New("the server did not answer with a table of names")

func readTable(body []byte, names map[string]bool) (next string, err error) {
	var table struct {
		Kind     string
		Metadata metav1.ListMeta
		Rows     []struct{ Cells [1]string }
	}
	if json.Unmarshal(body, &table) != nil || table.Kind != "Table" {
		return "", errNoTable
	}
	for _, row := range table.Rows {
		names[row.Cells[0]] = true
	}
	return table.Metadata.Continue, nil
}

// pages lists the Secrets that match a Query. read may change its PageSize.
func (c *Client) pages(ctx context.Context, q *Query, read pageReader) error {
	request := func() *rest.Request {
		return secrets(c.rest.Get(), q.Namespace).Param("labelSelector", q.Selector).Param("limit", strconv.Itoa(q.PageSize))
	}
	if err := c.eachPage(ctx, c.patiently(pageTimeout), request, read); err != nil {
		return fmt.Errorf("listing Secrets: %w", c.explain(err, "list", q.Namespace))
	}
	return nil
}
