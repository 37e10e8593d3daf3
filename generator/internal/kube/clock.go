package kube

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/secretseed/secretseed/generator/internal/sleep"
)

// dateReader notes the server's time from each response.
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
		if c.readClock(ctx); c.ServerTime().After(t) {
			break
		}
	}
	return nil
}

// readClock makes a small request that needs no rights. Any answer has the time.
func (c *Client) readClock(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	c.rest.Get().AbsPath("/version").SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0).Do(ctx)
}
