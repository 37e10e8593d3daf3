package kube

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// script answers requests in turn, and repeats its last answer. A code of 0 is a broken connection.
type script struct {
	answers  []answer
	requests []string
	limits   []string
}

type answer struct {
	code int
	body string
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	a := s.answers[min(len(s.requests), len(s.answers)-1)]
	s.requests = append(s.requests, r.Method+r.URL.Query().Get("continue")+r.URL.Query().Get("fieldManager"))
	s.limits = append(s.limits, r.URL.Query().Get("limit"))
	if a.code == 0 {
		return nil, errors.New("broken")
	}
	contentType := "application/json"
	if !strings.HasPrefix(a.body, "{") {
		contentType = "text/html"
	}
	return &http.Response{StatusCode: a.code, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

func (s *script) client(t *testing.T) *Client {
	t.Helper()
	c, err := New(&rest.Config{Host: "http://127.0.0.1:1", Transport: s, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func status(code int, reason, kind, message string) answer {
	return answer{code, fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":%q,"details":{"kind":%q}}`, code, reason, message, kind)}
}

func stored(value string) answer {
	return answer{http.StatusOK, fmt.Sprintf(`{"kind":"Secret","apiVersion":"v1","metadata":{"name":"a"},"data":{"k":%q}}`, base64.StdEncoding.EncodeToString([]byte(value)))}
}

var (
	broken   = answer{}
	notFound = status(http.StatusNotFound, "NotFound", "secrets", "")
	taken    = status(http.StatusConflict, "AlreadyExists", "secrets", "")
	sent     = &Secret{Name: "a", Values: state.Values{"k": state.TextValue("hunter2")}}
)

// against runs test on a fake clock, with five minutes to spend.
func against(t *testing.T, answers []answer, test func(context.Context, *Client)) (requests string, took time.Duration) {
	t.Helper()
	s := &script{answers: answers}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		start := time.Now()
		test(ctx, s.client(t))
		took = time.Since(start)
	})
	return strings.Join(s.requests, " "), took
}

func TestOnlyTheServersOwnNotFoundMeansAbsent(t *testing.T) {
	for name, a := range map[string]answer{
		"absent":         notFound,
		"a proxy's page": {http.StatusNotFound, "<h1>no such backend</h1>"},
		"forbidden":      status(http.StatusForbidden, "Forbidden", "secrets", ""),
		"an error":       status(http.StatusInternalServerError, "InternalError", "secrets", ""),
		"no answer":      broken,
	} {
		against(t, []answer{a}, func(ctx context.Context, c *Client) {
			if secret, err := c.Get(ctx, "ns", "a"); secret != nil || (err == nil) != (name == "absent") {
				t.Errorf("%s: got %v, %v", name, secret, err)
			}
		})
	}
}

func TestAWriteFindsOutWhatBecameOfIt(t *testing.T) {
	for _, test := range []struct {
		answers  []answer
		requests string
		want     error
	}{
		{[]answer{taken}, "POST", ErrConflict},
		{[]answer{broken, stored("hunter2")}, "POST POST", nil},
		{[]answer{broken, taken, stored("hunter2")}, "POST POST GET", nil},
		{[]answer{broken, taken, stored("another")}, "POST POST GET", ErrConflict},
		{[]answer{broken, taken, notFound}, "POST POST GET", ErrConflict},
	} {
		requests, _ := against(t, test.answers, func(ctx context.Context, c *Client) {
			if _, err := c.Write(ctx, "ns", sent); !errors.Is(err, test.want) {
				t.Errorf("%s: got %v, want %v", test.requests, err, test.want)
			}
		})
		if requests != test.requests {
			t.Errorf("made %s, want %s", requests, test.requests)
		}
	}
}

func TestPatienceDependsOnTheTrouble(t *testing.T) {
	unavailable := status(http.StatusServiceUnavailable, "ServiceUnavailable", "", "")
	for name, test := range map[string]struct {
		answers  []answer
		from, to time.Duration
		cluster  bool
	}{
		"never answered": {[]answer{broken}, shortPatience, 2 * shortPatience, true},
		"went away":      {[]answer{unavailable, broken}, 5 * time.Minute, 5 * time.Minute, true},
		"a webhook":      {[]answer{status(http.StatusInternalServerError, "InternalError", "", "")}, shortPatience, 2 * shortPatience, false},
		"credentials":    {[]answer{status(http.StatusUnauthorized, "Unauthorized", "", "")}, 0, 0, true},
		"no namespace":   {[]answer{status(http.StatusNotFound, "NotFound", "namespaces", "")}, 0, 0, true},
		"RBAC":           {[]answer{status(http.StatusForbidden, "Forbidden", "secrets", `cannot create resource "secrets"`)}, 0, 0, true},
		"a policy":       {[]answer{status(http.StatusForbidden, "Forbidden", "secrets", "denied: hunter2, aHVudGVyMg==")}, 0, 0, false},
	} {
		_, took := against(t, test.answers, func(ctx context.Context, c *Client) {
			_, err := c.Write(ctx, "ns", sent)
			var cluster *ClusterError
			if err == nil || errors.As(err, &cluster) != test.cluster || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "aHVudGVy") {
				t.Errorf("%s: got %v", name, err)
			}
		})
		if took < test.from || took > test.to {
			t.Errorf("%s: gave up after %v", name, took)
		}
	}
}

func TestAListStartsAgainWhenItsTokenExpires(t *testing.T) {
	page := func(name, next string) answer {
		return answer{http.StatusOK, fmt.Sprintf(`{"kind":"SecretList","apiVersion":"v1","metadata":{"continue":%q},"items":[{"metadata":{"name":%q}}]}`, next, name)}
	}
	answers := []answer{page("deleted", "1"), status(http.StatusGone, "Expired", "", ""), page("a", "2"), broken, page("b", "")}
	requests, _ := against(t, answers, func(ctx context.Context, c *Client) {
		list, err := c.List(ctx, Query{Namespace: "ns", PageSize: 1})
		if err != nil || len(list.Secrets) != 2 || list.Secrets["deleted"] != nil {
			t.Errorf("got %v, %v", list, err)
		}
	})
	if requests != "GET GET1 GET GET2 GET2" {
		t.Errorf("made %s", requests)
	}
}

func TestAWriteOfMetadataHasAFieldManagerOfItsOwn(t *testing.T) {
	requests, _ := against(t, []answer{stored("hunter2")}, func(ctx context.Context, c *Client) {
		for _, only := range []bool{true, false} {
			if got, err := c.Write(ctx, "ns", &Secret{Name: "a", ResourceVersion: "1", OnlyMetadata: only}); err != nil || got.OnlyMetadata {
				t.Errorf("got %v, %v", got, err)
			}
		}
	})
	if requests != "PUTsecretseed-metadata PUT" {
		t.Errorf("made %s", requests)
	}
}
