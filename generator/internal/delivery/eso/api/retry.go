package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/sleep"
)

const (
	firstPause = 50 * time.Millisecond
	// patience is how long a read is tried for. It is always tried twice, since a stalled request takes longer.
	patience = 6 * time.Second
)

// retry repeats a read of the operator's objects while its error may pass. A first
// install must not fail on one bad answer, and cannot go on without a good one.
func (c *Client) retry(ctx context.Context, read func() error) error {
	start := time.Now()
	for pause := firstPause; ; pause *= 2 {
		err := read()
		if !mayPass(err) || recent(c.gaveUp.Load()) {
			return err
		}
		if pause > firstPause && time.Since(start) > patience {
			c.gaveUp.Store(new(time.Now()))
			return err
		}
		if !sleep.For(ctx, pause) {
			return err
		}
	}
}

// mayPass is true for a broken connection, a garbled answer, and a server in trouble.
func mayPass(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return err != nil
	}
	code := status.ErrStatus.Code
	return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
}

// listPatiently is list, with retries.
func listPatiently[T any](ctx context.Context, c *Client, path, resource string, keep func(*T) bool) (kept []*T, version string, err error) {
	err = c.retry(ctx, func() (err error) {
		kept, version, err = list(ctx, c, path, resource, keep)
		return err
	})
	return kept, version, err
}
