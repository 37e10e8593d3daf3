package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/secretseed/secretseed/generator/internal/sleep"
)

// requestTimeout keeps a stalled request from holding up a run that has no deadline.
const requestTimeout = time.Minute

// fieldManager must not start with "kubectl": Flux undoes what such managers set.
const fieldManager = "secretseed"

// ErrNotInstalled means that the cluster serves no version of the Group that secretseed knows.
var ErrNotInstalled = errors.New("the cluster has no External Secrets Operator")

// Client reads objects from a cluster, and asks for refreshes.
type Client struct {
	rest *rest.RESTClient
	// date is the Date header of the newest response, in Unix seconds.
	date atomic.Int64
	// absentSince is when Discover last found no operator.
	absentSince atomic.Pointer[time.Time]
	// gaveUp is when retry last ran out of patience.
	gaveUp atomic.Pointer[time.Time]
}

// NewClient makes no request.
func NewClient(config *rest.Config) (*Client, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})

	c := &Client{}
	config = rest.CopyConfig(config)
	config.ContentConfig = rest.ContentConfig{
		ContentType:          runtime.ContentTypeJSON,
		NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateReader{next, &c.date} })
	var err error
	if c.rest, err = rest.UnversionedRESTClientFor(config); err != nil {
		return nil, fmt.Errorf("making a client for ExternalSecrets: %w", err)
	}
	return c, nil
}

type dateReader struct {
	next http.RoundTripper
	date *atomic.Int64
}

func (d dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		date = time.Now()
	}
	d.date.Store(date.Unix())
	return response, nil
}

// ServerTime is the API server's clock at its last response, in whole seconds.
func (c *Client) ServerTime() time.Time { return time.Unix(c.date.Load(), 0).UTC() }

// AwaitSecondAfter returns once the API server's clock has left the second t,
// and after one second at the latest.
func (c *Client) AwaitSecondAfter(ctx context.Context, t time.Time) error {
	if c.ServerTime().After(t) {
		return nil
	}
	// Look first when our own second ends, which is enough if the two clocks agree.
	start := time.Now()
	for _, until := range []time.Time{start.Truncate(time.Second).Add(time.Second), start.Add(time.Second)} {
		if !sleep.For(ctx, time.Until(until)) {
			return context.Cause(ctx)
		}
		if _, err := c.group(ctx); err == nil && c.ServerTime().After(t) {
			break
		}
	}
	return nil
}

// Discover finds the version that the cluster serves, or returns ErrNotInstalled.
// Discovery needs no rights. A list would not do: without the right to it, the
// answer is Forbidden whether or not the operator is installed.
func (c *Client) Discover(ctx context.Context) (*Operator, error) {
	if recent(c.absentSince.Load()) {
		return nil, ErrNotInstalled
	}
	operator, err := c.discover(ctx)
	if errors.Is(err, ErrNotInstalled) {
		c.absentSince.Store(new(time.Now()))
	}
	return operator, err
}

// memory is how long the client remembers that the operator is absent, or does not
// answer, so that the steps of one pass do not each find that out.
const memory = 15 * time.Second

func recent(t *time.Time) bool { return t != nil && time.Since(*t) < memory }

func (c *Client) discover(ctx context.Context) (*Operator, error) {
	var group metav1.APIGroup
	err := c.retry(ctx, func() (err error) {
		group, err = c.group(ctx)
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, ErrNotInstalled
	} else if err != nil {
		return nil, fmt.Errorf("looking for External Secrets Operator: %w", err)
	}
	for _, version := range Versions {
		for _, served := range group.Versions {
			if served.Version == version {
				return &Operator{Client: c, path: "/apis/" + Group + "/" + version}, nil
			}
		}
	}
	return nil, ErrNotInstalled
}

func (c *Client) group(ctx context.Context) (metav1.APIGroup, error) {
	return fetch[metav1.APIGroup](ctx, c.rest.Get().AbsPath("/apis", Group))
}

// Versions are those of the Group that secretseed knows, best first.
var Versions = []string{"v1", "v1beta1"}

// Namespaces lists every namespace.
func (c *Client) Namespaces(ctx context.Context) ([]*Namespace, error) {
	found, _, err := list(ctx, c, "/api/v1", "namespaces", func(*Namespace) bool { return true })
	return found, err
}

// Grants lists the Roles and RoleBindings of one namespace.
func (c *Client) Grants(ctx context.Context, namespace string) ([]*Role, []*Binding, error) {
	path := "/apis/" + RBACGroup + "/v1/namespaces/" + namespace
	roles, _, err := list(ctx, c, path, "roles", func(*Role) bool { return true })
	if err != nil {
		return nil, nil, err
	}
	bindings, _, err := list(ctx, c, path, "rolebindings", func(*Binding) bool { return true })
	return roles, bindings, err
}

// SecretAnnotations reads a Secret's annotations without its data.
func (c *Client) SecretAnnotations(ctx context.Context, namespace, name string) (map[string]string, error) {
	request := c.rest.Get().AbsPath("/api/v1").Namespace(namespace).Resource("secrets").Name(name).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	secret, err := fetch[metav1.PartialObjectMetadata](ctx, request)
	return secret.Annotations, err
}

func fetch[T any](ctx context.Context, request *rest.Request) (T, error) {
	var out T
	result := request.Timeout(requestTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return out, err
	}
	body, _ := result.Raw()
	err := json.Unmarshal(body, &out)
	return out, err
}
