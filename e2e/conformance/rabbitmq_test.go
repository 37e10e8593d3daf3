package conformance

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/rabbitmq"
	"github.com/secretseed/secretseed/e2e/relay"
)

type rabbitService struct{ *rabbitmq.Server }

var sharedRabbitMQ = share(rabbitmq.Start)

func shareRabbitMQ(t *testing.T) service { return rabbitService{sharedRabbitMQ(t)} }

func startRabbitMQ(t *testing.T) service {
	t.Helper()
	server, err := rabbitmq.Start(t.Context())
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	return rabbitService{server}
}

// Only the management API is behind the relay. An AMQP client does not wait for an answer to each message, and a login changes nothing.
func (r rabbitService) target(s *scene) string {
	port, management := r.Port, "http://"+relay.Address(s.relay.To(r.ManagementPort))
	if s.tls {
		port, management = r.TLSPort, "https://"+relay.Address(s.relay.To(r.ManagementTLSPort))
	}
	return fmt.Sprintf("{rabbitmq: {host: %s, port: %d, managementURL: %q, vhost: %s, %s}}", rabbitmq.Host, port, management, shop, s.loginFields())
}

func (r rabbitService) manage(t *testing.T, method, body string, path ...string) string {
	t.Helper()
	answer, err := r.Manage(t.Context(), method, body, path...)
	harness.Must(t, err)
	return answer
}

func (r rabbitService) putUser(t *testing.T, c credential, tags string) {
	t.Helper()
	r.manage(t, http.MethodPut, fmt.Sprintf(`{"password": %q, "tags": %q}`, c.password, tags), "users", c.user)
}

const everyPermission = `{"configure": ".*", "write": ".*", "read": ".*"}`

func (r rabbitService) create(s *scene, password, adminPassword string) {
	tags := "administrator"
	if s.admin {
		r.putUser(s.t, credential{s.adminUser, adminPassword}, tags)
		tags = ""
	}
	r.manage(s.t, http.MethodPut, "{}", "vhosts", shop)
	for _, user := range s.users {
		r.putUser(s.t, credential{user, password}, tags)
		r.manage(s.t, http.MethodPut, everyPermission, "permissions", shop, user)
		password = idlePassword
	}
}

func (r rabbitService) accepts(_ *testing.T, c credential) (everywhere, anywhere bool, err error) {
	accepted, err := r.Accepts(c.user, c.password)
	return accepted, accepted, err
}

func (r rabbitService) acceptAnything(s *scene) {
	for _, user := range s.users {
		r.Trust(user)
	}
}

func (r rabbitService) restart(t *testing.T) { harness.Must(t, r.Restart(t.Context())) }

func (r rabbitService) ca() string { return r.CA }

func (r rabbitService) log() string { return r.Log() }

const topicPermission = `{"exchange": "amq.topic", "write": "^a", "read": "^b"}`

func TestARabbitMQUserKeepsAllButItsPassword(t *testing.T) {
	t.Parallel()
	r := rabbitService{sharedRabbitMQ(t)}
	s := newScene(t, withAdmin, r, options{suffix: "/?#"})
	name := s.users[0]
	r.putUser(t, s.published(), "monitoring,team-shop")
	r.manage(t, http.MethodPut, topicPermission, "topic-permissions", shop, name)
	r.manage(t, http.MethodPut, `{"value": 9}`, "user-limits", name, "max-connections")
	describe := func() string {
		return r.manage(t, http.MethodGet, "", "users", name, "permissions") + r.manage(t, http.MethodGet, "", "users", name, "topic-permissions") +
			passwordHash.ReplaceAllString(r.manage(t, http.MethodGet, "", "users", name), "")
	}
	before := describe()
	s.rotate()
	harness.Equal(t, "the user", describe(), before)
}

var passwordHash = regexp.MustCompile(`"password_hash":"[^"]*"`)

func TestARabbitMQLoginOpensTheVhostOnlyIfTheSpecNamesOne(t *testing.T) {
	t.Parallel()
	r := rabbitService{sharedRabbitMQ(t)}
	s := newScene(t, withAdmin, r, options{})
	r.manage(t, http.MethodDelete, "", "permissions", shop, s.users[0])
	s.wantNoChange("closed to the user")
	s.wantAccepted(s.published(), "the published credential")
	s.edit = strings.NewReplacer("vhost: "+shop+", ", "")
	s.rotate()
}

func TestTheIdleRabbitMQUserIsTouchedOnlyIfItIsTheTwinAndUnused(t *testing.T) {
	t.Parallel()
	r := rabbitService{sharedRabbitMQ(t)}
	s := newScene(t, withTwoAccounts, r, options{})
	theirs := credential{s.users[1], idlePassword}
	for _, c := range []struct {
		says, body string
		path       []string
	}{
		{"permissions", everyPermission, []string{"permissions", "/", theirs.user}},
		{"topic permissions", topicPermission, []string{"topic-permissions", shop, theirs.user}},
		{"limits", `{"value": 9}`, []string{"user-limits", theirs.user, "max-channels"}},
	} {
		r.manage(t, http.MethodPut, c.body, c.path...)
		s.wantNoChange("differ in their " + c.says)
		r.manage(t, http.MethodDelete, "", c.path...)
	}
	r.putUser(t, theirs, "monitoring")
	s.wantNoChange("differ in their tags")
	r.putUser(t, theirs, "")
	conn := r.connect(s, theirs)
	s.wantNoChange("the idle account is in use")
	harness.Must(t, conn.Close())
	s.wantAccepted(theirs, "the idle user's own password")

	r.manage(t, http.MethodDelete, "", "users", theirs.user)
	s.wantNoChange("does not exist")
	if _, err := r.Manage(t.Context(), http.MethodGet, "", "users", theirs.user); !errors.Is(err, rabbitmq.ErrNotFound) {
		t.Errorf("the missing user was created (%v)", err)
	}
}

func (r rabbitService) connect(s *scene, c credential) *amqp.Connection {
	s.t.Helper()
	conn, err := r.Connect(c.user, c.password, shop)
	harness.Must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestAnOpenRabbitMQConnectionHoldsUpARevocationUntilItIsForced(t *testing.T) {
	t.Parallel()
	r := rabbitService{sharedRabbitMQ(t)}
	s := newScene(t, withTwoAccounts, r, options{})
	conn := r.connect(s, s.published())
	wantSessionHolds(s, func() error {
		_, err := conn.Channel()
		return err
	})
}

func TestARabbitMQThatCannotBeManagedSaysWhy(t *testing.T) {
	t.Parallel()
	r := rabbitService{sharedRabbitMQ(t)}
	s := newScene(t, withTwoAccounts, r, options{})
	admin := credential{s.adminUser, s.Value("admin", "password")}
	r.putUser(t, admin, "monitoring")
	s.wantNoChange("lacks the tag administrator")
	r.putUser(t, admin, "administrator")

	relayed := relay.Address(s.relay.To(r.ManagementPort))
	s.edit = strings.NewReplacer(relayed, relayed+"/elsewhere")
	s.wantNoChange("no management API")
}

func (r rabbitService) failUntilGone(s *scene) {
	s.edit = strings.NewReplacer(relay.Address(s.relay.To(r.ManagementPort)), relay.Address(r.ManagementPort))
	harness.Must(s.t, r.RestartWithoutManagement(s.t.Context()))
	s.wantNoChange("enable the plugin rabbitmq_management")
	s.wantAccepted(s.published(), "the published credential")
	r.Kill()
	s.wantNoChange("nothing listens on that port")
}

func TestNoRabbitMQMessageIsLostThroughRotationsAndKills(t *testing.T) {
	t.Parallel()
	r := rabbitService{sharedRabbitMQ(t)}
	s := newScene(t, withTwoAccounts, r, options{})
	// The consumer stays this far behind, so that one account takes what the other has sent.
	const backlog = 5
	q := &orderQueue{broker: r, name: "orders_" + s.users[0]}
	sent := marathon(s, func(c credential, n int) error {
		return q.use(c, func(ch *amqp.Channel) error { return errors.Join(q.publish(ch, n), q.consumeUpTo(ch, n-backlog)) })
	})
	harness.Must(t, q.use(s.published(), func(ch *amqp.Channel) error { return q.consumeUpTo(ch, sent) }))
}

// orderQueue is a durable queue of the numbers from 0.
type orderQueue struct {
	broker rabbitService
	name   string
	next   int
}

func (q *orderQueue) use(c credential, work func(*amqp.Channel) error) error {
	conn, err := q.broker.Connect(c.user, c.password, shop)
	if err != nil {
		return err
	}
	ch, err := conn.Channel()
	if err == nil {
		_, err = ch.QueueDeclare(q.name, true, false, false, false, nil)
	}
	if err == nil {
		err = errors.Join(work(ch), ch.Close())
	}
	return errors.Join(err, conn.Close())
}

func (q *orderQueue) publish(ch *amqp.Channel, n int) error {
	if err := ch.Confirm(false); err != nil {
		return err
	}
	sent, err := ch.PublishWithDeferredConfirm("", q.name, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(strconv.Itoa(n))})
	if err == nil && !sent.Wait() {
		return fmt.Errorf("message %d was not confirmed", n)
	}
	return err
}

// consumeUpTo takes the numbers below end, and fails unless each comes once and in order.
func (q *orderQueue) consumeUpTo(ch *amqp.Channel, end int) error {
	for ; q.next < end; q.next++ {
		message, _, err := ch.Get(q.name, true)
		if got := string(message.Body); err != nil || got != strconv.Itoa(q.next) {
			return errors.Join(err, fmt.Errorf("got the message %q, want %d", got, q.next))
		}
	}
	return nil
}
