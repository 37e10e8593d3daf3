package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// maxRestarts bounds how often a list starts again because its token expired.
const maxRestarts = 5

// pageReader sends the request for a page, and returns the token of the next one.
// On the first page it forgets what it has read, since the list may have started again.
type pageReader func(ctx context.Context, r *rest.Request, first bool) (next string, err error)

// eachPage reads a list to its end. All its pages show the same moment.
func (c *Client) eachPage(ctx context.Context, p patience, request func() *rest.Request, read pageReader) error {
	token, restarts := "", 0
	for {
		err := c.retry(ctx, p, func(ctx context.Context) error {
			r := request()
			if token != "" {
				r.Param("continue", token)
			}
			next, err := read(ctx, r, token == "")
			if err == nil {
				token = next
			}
			return err
		})
		switch {
		case (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) && restarts < maxRestarts:
			token, restarts = "", restarts+1
		case err != nil || token == "":
			return err
		}
	}
}
