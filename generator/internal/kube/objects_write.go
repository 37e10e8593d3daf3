package kube

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// PutObject creates an object, or replaces it if its metadata has a resourceVersion. It reads what was stored back into the object.
func PutObject[T any](ctx context.Context, c *Client, of Collection, meta *metav1.ObjectMeta, object *T) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return c.retry(ctx, c.briefly(), func(ctx context.Context) error {
		r := of.address(c.rest.Post())
		if meta.ResourceVersion != "" {
			r = of.address(c.rest.Put()).Name(meta.Name)
		}
		return decodeReply(withJSON(r, body).Param("fieldManager", patchManager).Do(ctx), object)
	})
}

// DeleteObject removes the object that has this metadata, and not a later one of its name. One that is gone already is no error.
func (c *Client) DeleteObject(ctx context.Context, of Collection, meta *metav1.ObjectMeta) error {
	body, err := json.Marshal(metav1.NewPreconditionDeleteOptions(string(meta.UID)))
	if err != nil {
		return err
	}
	err = c.retry(ctx, c.briefly(), func(ctx context.Context) error {
		return withJSON(of.address(c.rest.Delete()).Name(meta.Name), body).Do(ctx).Error()
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func withJSON(r *rest.Request, body []byte) *rest.Request {
	return r.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
}
