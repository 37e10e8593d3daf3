package mongodb

import (
	"context"
	"errors"
	"net"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/secretseed/secretseed/e2e/harness"
)

// The server's codes for a wrong password, and for a missing right.
const (
	AuthenticationFailed = 18
	Unauthorized         = 13
)

// User is who logs in. The zero User does not.
type User struct{ Database, Name, Password string }

// Command puts a command's name and argument before its other fields.
func Command[T any](name string, argument T, fields ...bson.M) bson.D {
	command := bson.D{{Key: name, Value: argument}}
	for _, more := range fields {
		for key, value := range more {
			command = append(command, bson.E{Key: key, Value: value})
		}
	}
	return command
}

// Run logs in to this member alone, and runs one command.
func (m *Member) Run(ctx context.Context, as User, database string, command bson.D) (bson.Raw, error) {
	// The client would wait for a member that is down.
	probe, err := new(net.Dialer).DialContext(ctx, "tcp", m.Address())
	if err != nil {
		return nil, err
	}
	_ = probe.Close()
	settings := options.Client().SetHosts([]string{m.Address()}).SetDirect(true)
	if as != (User{}) {
		settings.SetAuth(options.Credential{AuthSource: as.Database, Username: as.Name, Password: as.Password})
	}
	return run(ctx, settings, database, command)
}

// await repeats a command until it succeeds.
func (m *Member) await(ctx context.Context, as User, command bson.D) error {
	return harness.Poll(ctx, func() error {
		_, err := m.Run(ctx, as, "admin", command)
		return err
	})
}

// RunAt runs one command as an application would, with nothing but a connection string.
func RunAt(ctx context.Context, uri, database string, command bson.D) (bson.Raw, error) {
	return run(ctx, options.Client().ApplyURI(uri), database, command)
}

func run(ctx context.Context, settings *options.ClientOptions, database string, command bson.D) (bson.Raw, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	client, err := mongo.Connect(settings.SetServerMonitoringMode(options.ServerMonitoringModePoll))
	if err != nil {
		return nil, err
	}
	defer func() {
		cancel()
		_ = client.Disconnect(ctx)
	}()
	return client.Database(database).RunCommand(ctx, command).Raw()
}

// HasCode reports whether the server answered with that code.
func HasCode(err error, code int32) bool {
	answer, ok := errors.AsType[mongo.CommandError](err)
	return ok && answer.Code == code
}

// Accepts reports whether a password logs in. Any failure but a wrong password is an error.
func (m *Member) Accepts(ctx context.Context, user User) (bool, error) {
	_, err := m.Run(ctx, user, "admin", Command("connectionStatus", 1))
	if HasCode(err, AuthenticationFailed) {
		return false, nil
	}
	return err == nil, err
}

// Elect makes this member the primary, and waits until it takes writes.
func (m *Member) Elect(ctx context.Context) error {
	return harness.Poll(ctx, func() error {
		reply, err := m.Run(ctx, Root, "admin", Command("hello", 1))
		if writable, _ := reply.Lookup("isWritablePrimary").BooleanOK(); err != nil || writable {
			return err
		}
		_, err = m.Run(ctx, Root, "admin", Command("replSetStepUp", 1))
		return errors.Join(errors.New("the member is not the primary"), err)
	})
}

// Replicate lets a secondary fetch the primary's writes, or keeps it from doing so.
func (m *Member) Replicate(ctx context.Context, on bool) error {
	mode := "alwaysOn"
	if on {
		mode = "off"
	}
	_, err := m.Run(ctx, Root, "admin", Command("configureFailPoint", "stopReplProducer", bson.M{"mode": mode}))
	return err
}
