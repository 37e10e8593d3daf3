package kube

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// ClusterError is trouble that every Secret would run into, so it is worth saying once.
type ClusterError struct {
	message string
	cause   error
}

func (e *ClusterError) Error() string { return e.message }
func (e *ClusterError) Unwrap() error { return e.cause }

func statusCode(err error) int {
	var status *apierrors.StatusError
	if errors.As(err, &status) {
		return int(status.ErrStatus.Code)
	}
	return 0
}

// absent is true only for the API server's own NotFound on that resource. A 404
// from a proxy in between says nothing about a Secret.
func absent(err error, resource string) bool {
	var status *apierrors.StatusError
	return errors.As(err, &status) && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == resource
}

// explain gives trouble with the cluster a cause and a remedy, and passes the rest on.
func (c *Client) explain(err error, verb, namespace string) error {
	var message string
	switch code := statusCode(err); {
	case errors.Is(err, context.Canceled):
		return err
	case code == 0:
		var request *url.Error
		cause := err
		if errors.As(err, &request) {
			cause = request.Err
		}
		message = fmt.Sprintf("cannot reach the API server at %s: %v; check that it is up, and that --kubeconfig and --context name the right cluster", c.host, cause)
	case code == http.StatusUnauthorized:
		message = fmt.Sprintf("the API server at %s refused the credentials (Unauthorized); log in again, or check --kubeconfig and --context", c.host)
	case absent(err, "namespaces"):
		message = fmt.Sprintf("namespace %q does not exist; create it with `kubectl create namespace %s`", namespace, namespace)
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		message = fmt.Sprintf("namespace %q is being deleted; wait until it is gone, create it again, and restore a backup", namespace)
	case code == http.StatusForbidden && strings.Contains(err.Error(), "cannot "+verb+" resource"):
		message = fmt.Sprintf("%v; check that namespace %q exists, and that a Role there grants this account %q on secrets (RBAC)", err, namespace, verb)
	default:
		return err
	}
	return &ClusterError{message: message, cause: err}
}

// Shorter values would match words of the message.
const shortestWithheld = 6

// withhold keeps values out of an error. An admission webhook may quote what it refuses.
func withhold(err error, values state.Values) error {
	text := err.Error()
	for _, v := range values {
		if v.Len() >= shortestWithheld {
			text = strings.ReplaceAll(text, base64.StdEncoding.EncodeToString(v.Bytes()), "[redacted]")
			text = strings.ReplaceAll(text, v.Reveal(), "[redacted]")
		}
	}
	var cluster *ClusterError
	if text == err.Error() || errors.As(err, &cluster) {
		return err
	}
	return errors.New(text)
}

// Denied reports whether err is a refusal that another attempt would meet too. Of joined
// errors, all must be. An admission policy refuses with Invalid unless it names another reason.
func Denied(err error) bool {
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if joined, ok := cause.(interface{ Unwrap() []error }); ok {
			return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !Denied(part) })
		}
	}
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err)
}
