package mongodb

import (
	"context"
	"crypto/tls"
	"net"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/secretseed/secretseed/generator/internal/target"
)

const scramSHA256 = "SCRAM-SHA-256"

// session is a client of one member. It logs in at its first command, and never sends a command again.
type session struct {
	client *mongo.Client
	// member is what the server said of itself, which takes no login.
	member event.ServerDescription
}

// open returns once the member has said what it is. authSource is the database that holds the user.
func open(ctx context.Context, address string, config *tls.Config, who target.Credentials, authSource string) (*session, error) {
	described := make(chan event.ServerDescription, 1)
	monitor := &event.ServerMonitor{TopologyDescriptionChanged: func(e *event.TopologyDescriptionChangedEvent) {
		for _, member := range e.NewDescription.Servers {
			if member.MaxWireVersion > 0 {
				offer(described, member)
			}
		}
	}}
	// The client itself would wait out the whole timeout for a member that is down.
	failed := make(chan error, 1)
	monitor.ServerHeartbeatFailed = func(e *event.ServerHeartbeatFailedEvent) { offer(failed, e.Failure) }
	client, err := mongo.Connect(options.Client().
		SetHosts([]string{address}).SetDirect(true).SetDialer(&dialer{address: address, config: config}).
		SetAuth(options.Credential{AuthMechanism: scramSHA256, AuthSource: authSource, Username: who.User, Password: who.Password.Reveal()}).
		SetAppName("secretseed").SetMaxPoolSize(1).SetRetryReads(false).SetRetryWrites(false).
		SetServerMonitor(monitor).SetServerMonitoringMode(options.ServerMonitoringModePoll).
		SetLoggerOptions(options.Logger().SetSink(noLog{})))
	if err != nil {
		return nil, mongoError(ctx, err)
	}
	s := &session{client: client}
	select {
	case s.member = <-described:
		return s, nil
	case err = <-failed:
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.close(ctx)
	return nil, mongoError(ctx, err)
}

// offer keeps only the first value.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// close does not wait for the server, which may be gone.
func (s *session) close(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	_ = s.client.Disconnect(ctx)
}

// ask runs a command and returns its reply. A command is a struct whose first field names it.
func ask[Reply, Command any](ctx context.Context, s *session, database string, command Command) (Reply, error) {
	var reply Reply
	if err := s.client.Database(database).RunCommand(ctx, command).Decode(&reply); err != nil {
		return reply, mongoError(ctx, err)
	}
	return reply, nil
}

// write runs a command that changes something, and waits until a majority of the set has it on disk.
func (s *session) write(ctx context.Context, database string, command bson.D) error {
	_, err := ask[struct{}](ctx, s, database, append(command, bson.E{Key: "writeConcern", Value: byMajority}))
	return err
}

// byMajority gives up before the call's own time is over, so that the error can say why.
var byMajority = bson.M{"w": "majority", "j": true, "wtimeout": patience.Milliseconds()}

// dialer keeps to the first address that a name led to. A headless Service has one for each member.
type dialer struct {
	config  *tls.Config
	mutex   sync.Mutex
	address string
}

func (d *dialer) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	conn, err := target.Dial(ctx, d.address, d.config)
	if err != nil {
		return nil, dialError{err}
	}
	d.address = conn.RemoteAddr().String()
	return conn, nil
}

// noLog keeps MONGODB_LOG_ALL from printing what the server says.
type noLog struct{}

func (noLog) Info(int, string, ...any)    {}
func (noLog) Error(error, string, ...any) {}
