package rabbitmq

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/target"
)

const maxAnswerBytes = 32 << 20

// api is one connection to the management plugin. It follows no redirect, and never sends a request again.
//
// RabbitMQ has no lock. But it closes a connection that has been silent for five seconds, far
// less than a claim lasts, so a run that stalls after confirming its claim can send nothing more.
type api struct {
	conn *http.ClientConn
	base string
	who  target.Credentials
}

// status is an answer other than 2xx. It stands in for the body, which can quote the request.
type status int

func (s status) Error() string {
	if s/100 == 3 {
		return fmt.Sprintf("status %d (redirects are not followed)", int(s))
	}
	return fmt.Sprintf("status %d", int(s))
}

const (
	notFound           = status(http.StatusNotFound)
	preconditionFailed = status(http.StatusPreconditionFailed)
)

const mendManagement = "enable the plugin rabbitmq_management, or correct managementURL"

// openAPI logs in as the admin, or else with the published password.
func (s *service) openAPI(ctx context.Context) (*api, error) {
	who, err := s.spec.Changer()
	if err != nil {
		return nil, err
	}
	address := s.spec.ManagementURL
	origin := address.Scheme + "://" + address.Host
	conn, err := s.dialAPI(ctx, address)
	if err != nil {
		// Only a broker that is up can lack a plugin.
		if socket, brokerErr := target.Dial(ctx, s.spec.Address(), nil); brokerErr == nil {
			_ = socket.Close()
			return nil, fmt.Errorf("the broker is up, but its management API at %s cannot be reached (%s): %w", origin, mendManagement, err)
		}
		return nil, fmt.Errorf("neither the broker nor its management API at %s can be reached: %w", origin, err)
	}
	a := &api{conn: conn, base: address.String() + "/api/", who: who}
	if err := a.checkAdministrator(ctx); err != nil {
		a.close()
		return nil, fmt.Errorf("logging in to %s as %q: %w", origin, who.User, err)
	}
	return a, nil
}

func (s *service) dialAPI(ctx context.Context, address *url.URL) (*http.ClientConn, error) {
	port, mode := "80", "disable"
	if address.Scheme == "https" {
		if port, mode = "443", s.spec.SSLMode; mode == "disable" {
			mode = "verify-full"
		}
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, to string) (net.Conn, error) {
		return target.Dial(ctx, to, target.TLSConfig(mode, address.Hostname(), s.spec.Roots))
	}}
	// The dialer has seen to TLS.
	return transport.NewClientConn(ctx, "http", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port)))
}

func (a *api) close() { _ = a.conn.Close() }

// checkAdministrator also shows that this is the management API, so that a later 404 means what it says.
func (a *api) checkAdministrator(ctx context.Context) error {
	self, err := get[user](ctx, a, "whoami")
	switch {
	case errors.Is(err, status(http.StatusUnauthorized)):
		return fmt.Errorf("%w (the password is wrong, or the user is missing or lacks the tag administrator)", target.ErrRefused)
	case errors.Is(err, notFound), errors.Is(err, errNotJSON), err == nil && self.Name == "":
		return fmt.Errorf("that is no management API (%s)", mendManagement)
	case err == nil && !slices.Contains(self.Tags, "administrator"):
		return errNoAdministrator
	}
	return err
}

var (
	errNoAdministrator = errors.New("the user lacks the tag administrator, without which it can change no password")
	errNotJSON         = errors.New("the answer made no sense")
)

// get reads the resource whose path has those segments.
func get[T any](ctx context.Context, a *api, path ...string) (T, error) {
	var resource T
	body, err := a.send(ctx, http.MethodGet, nil, nil, path)
	if err == nil && json.Unmarshal(body, &resource) != nil {
		err = errNotJSON
	}
	return resource, err
}

// These make a PUT fail with [preconditionFailed] where it would create the resource, and where it would replace it.
var (
	ifPresent = http.Header{"If-Match": {"*"}}
	ifAbsent  = http.Header{"If-None-Match": {"*"}}
)

// put writes the resource whose path has those segments. condition may be nil.
func put[T any](ctx context.Context, a *api, condition http.Header, resource T, path ...string) error {
	body, err := json.Marshal(resource)
	if err == nil {
		_, err = a.send(ctx, http.MethodPut, condition, body, path)
	}
	return err
}

func (a *api) remove(ctx context.Context, path ...string) error {
	_, err := a.send(ctx, http.MethodDelete, nil, nil, path)
	return err
}

func (a *api) send(ctx context.Context, method string, condition http.Header, body []byte, path []string) ([]byte, error) {
	address := a.base + url.PathEscape(path[0])
	for _, segment := range path[1:] {
		address += "/" + url.PathEscape(segment)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("a name does not fit in the request")
	}
	request.Header = http.Header{"User-Agent": {"secretseed"}, "Content-Type": {"application/json"}}
	maps.Copy(request.Header, condition)
	request.SetBasicAuth(a.who.User, a.who.Password.Reveal())
	response, err := a.conn.RoundTrip(request)
	if err != nil {
		return nil, target.NetworkError(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case response.StatusCode/100 != 2:
		return nil, status(response.StatusCode)
	case err != nil:
		return nil, target.NetworkError(ctx, err)
	}
	return answer, nil
}
