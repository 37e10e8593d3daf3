package kube

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestAPassWaitsOnlyOnceForObjectsThatCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, down := &Client{}, apierrors.NewServerTimeout(schema.GroupResource{}, "list", 0)
		waited := func() time.Duration {
			start := time.Now()
			if err := c.retry(t.Context(), c.briefly(), func(context.Context) error { return down }); !errors.Is(err, down) {
				t.Errorf("got %v", err)
			}
			return time.Since(start)
		}
		first, second := waited(), waited()
		time.Sleep(giveUpFor)
		if later := waited(); first < briefPatience || first > 2*briefPatience || second != 0 || later != first {
			t.Errorf("waited for %s, %s and %s", first, second, later)
		}
	})
}
