package valkey

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// conn is one session with one node.
type conn struct{ client redis.Conn }

// command is a command's name and its arguments.
type command []string

func (c command) args() redis.Args { return redis.Args{}.AddFlat([]string(c[1:])) }

func (s *service) connect(ctx context.Context, node node, who target.Credentials) (*conn, error) {
	dial := (&net.Dialer{}).DialContext
	if config := s.spec.TLS(node.Host); config != nil {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	socket, err := dial(ctx, "tcp", node.address())
	if err != nil {
		err = target.NetworkError(ctx, err)
		if s.spec.SSLMode != "disable" && errors.Is(err, context.DeadlineExceeded) {
			// A plain port waits for the rest of what it takes for a command.
			return nil, fmt.Errorf("%w (if the port does not speak TLS, set sslmode: disable)", err)
		}
		return nil, err
	}
	c := &conn{redis.NewConn(socket, 0, 0)}
	if _, err := redis.DoContext(c.client, ctx, "AUTH", who.User, who.Password.Reveal()); err != nil {
		c.close()
		return nil, fmt.Errorf("logging in as %q: %w", who.User, valkeyError(ctx, err))
	}
	return c, nil
}

func (c *conn) close() { _ = c.client.Close() }

// text runs a command whose answer is text.
func (c *conn) text(ctx context.Context, words ...string) (string, error) {
	answer, err := redis.String(redis.DoContext(c.client, ctx, words[0], command(words).args()...))
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(words[:min(2, len(words))], " "), valkeyError(ctx, err))
	}
	return answer, nil
}

// transaction sends commands so that all run or none does, even if the client
// dies on the way. It fails if the first command does, and returns the others that failed.
func (c *conn) transaction(ctx context.Context, commands []command) (failed []command, err error) {
	// Without MULTI's answer, a server that denies it would run the commands one by one.
	if _, err := redis.DoContext(c.client, ctx, "MULTI"); err != nil {
		return nil, valkeyError(ctx, err)
	}
	for _, command := range commands {
		if _, err := redis.DoContext(c.client, ctx, command[0], command.args()...); err != nil {
			return nil, fmt.Errorf("%s %s: %w", command[0], command[1], valkeyError(ctx, err))
		}
	}
	answers, err := redis.Values(redis.DoContext(c.client, ctx, "EXEC"))
	if _, denied := errors.AsType[redis.Error](err); denied {
		return nil, valkeyError(ctx, err)
	}
	if err != nil || len(answers) != len(commands) {
		return nil, fmt.Errorf("%w; %w", target.NetworkError(ctx, err), target.ErrInDoubt)
	}
	if _, refused := answers[0].(redis.Error); refused {
		return nil, errors.New("its passwords were changed by someone else meanwhile")
	}
	for i, answer := range answers {
		if _, refused := answer.(redis.Error); refused {
			failed = append(failed, commands[i])
		}
	}
	return failed, nil
}

// meanings replaces the server's own messages, which can quote a command. They go by a message's first word.
var meanings = map[string]string{
	"NOPERM":     "permission denied",
	"EXECABORT":  "the transaction was refused",
	"LOADING":    "the server is starting",
	"BUSY":       "the server is running a script",
	"MASTERDOWN": "the replica has lost its primary",
	"DENIED":     "the server is in protected mode",
	"ERR":        "the server does not take the command (it may be disabled, or need Redis 6 or later)",
}

func valkeyError(ctx context.Context, err error) error {
	message, ok := errors.AsType[redis.Error](err)
	if !ok {
		return target.NetworkError(ctx, err)
	}
	switch word, _, _ := strings.Cut(string(message), " "); {
	case word == "WRONGPASS":
		return fmt.Errorf("%w (the password is wrong, or the user is missing or off)", target.ErrRefused)
	case strings.HasPrefix(string(message), "ERR max number of clients"):
		return errors.New("too many connections")
	case meanings[word] != "":
		return fmt.Errorf("%s (%s)", meanings[word], word)
	}
	return errors.New("the server reported an error")
}
