package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// logIn opens an AMQP connection and closes it. The management API would refuse the right password of a user with no tag.
func (s *service) logIn(ctx context.Context, who target.Credentials) error {
	socket, err := target.Dial(ctx, s.spec.Address(), s.spec.TLS(s.spec.Hosts[0].Host))
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	properties := amqp.Table{"product": "secretseed"}
	conn, err := amqp.Open(socket, amqp.Config{
		SASL:  []amqp.Authentication{plainAuth{&amqp.PlainAuth{Username: who.User, Password: who.Password.Reveal()}, properties}},
		Vhost: cmp.Or(s.spec.Database, "/"), Properties: properties, Locale: "en_US",
	})
	if err == nil {
		_ = conn.Close()
	} else if err = s.loginError(ctx, err); err != nil {
		return fmt.Errorf("logging in as %q: %w", who.User, err)
	}
	return nil
}

// loginError believes only the server. The client takes any connection that breaks for a wrong password.
func (s *service) loginError(ctx context.Context, err error) error {
	answer, ok := errors.AsType[*amqp.Error](err)
	switch {
	case errors.Is(err, amqp.ErrSASL):
		return errors.New("the server takes no passwords (add PLAIN to its auth_mechanisms)")
	case !ok || !answer.Server:
		return target.NetworkError(ctx, err)
	case answer.Code == amqp.AccessRefused:
		return fmt.Errorf("%w (the password is wrong, or the user is missing)", target.ErrRefused)
	case answer.Code != amqp.NotAllowed:
		return fmt.Errorf("AMQP code %d (the server's log has the details)", answer.Code)
	case s.spec.Database == "":
		// The server looks at the vhost only once it has taken the password.
		return nil
	}
	return fmt.Errorf("the vhost %q is missing or closed to the user, or a limit on connections is reached", s.spec.Database)
}

// plainAuth asks the server to say so when it refuses a password. Otherwise the server waits three seconds and hangs up.
//
// The client overwrites the capabilities in its configuration, and asks for the response between doing so and sending them.
type plainAuth struct {
	*amqp.PlainAuth
	properties amqp.Table
}

func (a plainAuth) Response() string {
	a.properties["capabilities"] = amqp.Table{"authentication_failure_close": true}
	return a.PlainAuth.Response()
}
