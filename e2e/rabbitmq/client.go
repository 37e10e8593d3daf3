package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Connect opens an AMQP connection to a vhost.
func (s *Server) Connect(user, password, vhost string) (*amqp.Connection, error) {
	properties := amqp.Table{"product": "tests"}
	return amqp.DialConfig(fmt.Sprintf("amqp://%s:%d", Host, s.Port), amqp.Config{
		Vhost: vhost, Properties: properties,
		SASL: []amqp.Authentication{promptRefusal{&amqp.PlainAuth{Username: user, Password: password}, properties}},
	})
}

// promptRefusal has the broker answer a wrong password at once, where it would otherwise hang up after three seconds.
// The client has set its own capabilities by the time it asks for the response.
type promptRefusal struct {
	amqp.Authentication
	properties amqp.Table
}

func (p promptRefusal) Response() string {
	p.properties["capabilities"] = amqp.Table{"authentication_failure_close": true}
	return p.Authentication.Response()
}

// HasCode reports whether the broker answered with that code.
func HasCode(err error, code int) bool {
	answer, ok := errors.AsType[*amqp.Error](err)
	return ok && answer.Server && answer.Code == code
}

// Accepts reports whether a password is right, whichever vhosts are open to the user. Any failure but a wrong password is an error.
func (s *Server) Accepts(user, password string) (bool, error) {
	switch conn, err := s.Connect(user, password, "/"); {
	case err == nil:
		return true, conn.Close()
	case HasCode(err, amqp.NotAllowed):
		return true, nil
	case HasCode(err, amqp.AccessRefused):
		return false, nil
	default:
		return false, err
	}
}

// ErrNotFound is the management API's 404.
var ErrNotFound = errors.New("not found")

// Manage sends Root's request for the resource whose path has those segments, and returns the answer. Both are JSON.
func (s *Server) Manage(ctx context.Context, method, body string, path ...string) (string, error) {
	address := fmt.Sprintf("http://%s:%d/api", Host, s.ManagementPort)
	for _, segment := range path {
		address += "/" + url.PathEscape(segment)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Close = true
	request.SetBasicAuth(Root, RootPassword)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return "", fmt.Errorf("%s: %w", address, ErrNotFound)
	case response.StatusCode/100 != 2:
		return "", fmt.Errorf("%s %s: %s: %s", method, address, response.Status, answer)
	}
	return string(answer), err
}
