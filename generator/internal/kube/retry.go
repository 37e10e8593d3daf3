package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/sleep"
)

const (
	// A request that stalls is given up after this long, and sent again.
	requestTimeout = 15 * time.Second
	pageTimeout    = time.Minute

	firstDelay = 50 * time.Millisecond
	maxDelay   = 3 * time.Second
	// shortPatience is for trouble that may well be permanent.
	shortPatience = 10 * time.Second
	// briefPatience is for the requests that a pass can do without.
	briefPatience = 6 * time.Second
	// giveUpFor is how long those are not tried twice once one has used up its
	// patience, so that the steps of one pass do not each wait for the same trouble.
	giveUpFor = 15 * time.Second
)

// patience says how long one attempt may take, and whether to make another after an error.
type patience struct {
	timeout time.Duration
	again   func(err error, attempts int, elapsed time.Duration) bool
}

// patiently is for our own Secrets. It outlasts a restart of the API server.
func (c *Client) patiently(timeout time.Duration) patience {
	return patience{timeout, func(err error, _ int, elapsed time.Duration) bool { return c.worthRetrying(err, elapsed, timeout) }}
}

// briefly is for all other objects: trouble with them must not hold up the Secrets.
// It makes a second attempt however long the first took, since that may have stalled.
func (c *Client) briefly() patience {
	return patience{pageTimeout, func(err error, attempts int, elapsed time.Duration) bool {
		switch gaveUp := c.gaveUp.Load(); {
		case !c.worthRetrying(err, 0, pageTimeout), gaveUp != nil && time.Since(*gaveUp) < giveUpFor:
			return false
		case attempts > 1 && elapsed > briefPatience:
			c.gaveUp.Store(new(time.Now()))
			return false
		}
		return true
	}}
}

// retry sends a request until it gets a definite answer, or patience or ctx runs out.
func (c *Client) retry(ctx context.Context, p patience, send func(context.Context) error) error {
	start := time.Now()
	var trouble error
	for attempts, delay := 1, firstDelay; ; attempts, delay = attempts+1, min(2*delay, maxDelay) {
		attempt, cancel := context.WithTimeout(ctx, p.timeout)
		err := send(attempt)
		cancel()
		if err == nil || statusCode(err) != 0 {
			c.answered.Store(true)
		}
		if err != nil && ctx.Err() != nil && trouble != nil {
			return trouble
		}
		if err == nil || !p.again(err, attempts, time.Since(start)) {
			return err
		}
		trouble = err
		seconds, _ := apierrors.SuggestsClientDelay(err)
		if !sleep.For(ctx, max(delay, time.Duration(seconds)*time.Second)) {
			return err
		}
	}
}

func (c *Client) worthRetrying(err error, elapsed, timeout time.Duration) bool {
	switch code := statusCode(err); {
	case code == 0 && hopeless(err):
		return false
	case code == 0:
		// One stalled request must not use up the patience of a first contact.
		return c.answered.Load() || elapsed < shortPatience || errors.Is(err, context.DeadlineExceeded) && elapsed < 2*timeout
	case code == http.StatusTooManyRequests, code > http.StatusNotImplemented:
		return true
	default:
		// A 500 is also what a broken admission webhook gives, for one Secret and for good.
		return (code == http.StatusInternalServerError || code == http.StatusRequestTimeout) && elapsed < shortPatience
	}
}

// hopeless recognises errors without a status that waiting does not mend.
func hopeless(err error) bool {
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &certificate) || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, errNoTable) ||
		strings.Contains(err.Error(), "getting credentials")
}
