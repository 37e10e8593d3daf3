package logins

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/rabbitmq"
	"github.com/secretseed/secretseed/e2e/relay"
)

type rabbitServer struct{ *rabbitmq.Server }

func startRabbitMQ(t *testing.T) server {
	t.Helper()
	running, err := rabbitmq.Start(t.Context())
	harness.Must(t, err)
	t.Cleanup(running.Stop)
	return rabbitServer{running}
}

func (r rabbitServer) kind() string { return "rabbitmq" }
func (r rabbitServer) port() int    { return r.Port }
func (r rabbitServer) ca() string   { return r.CA }
func (r rabbitServer) log() string  { return r.Log() }

func (r rabbitServer) at(via func(int) int, withTLS bool) string {
	if withTLS {
		return fmt.Sprintf("host: %s, port: %d, managementURL: 'https://%s'", relay.Host, via(r.TLSPort), relay.Address(via(r.ManagementTLSPort)))
	}
	return fmt.Sprintf("host: %s, port: %d, managementURL: 'http://%s'", relay.Host, via(r.Port), relay.Address(via(r.ManagementPort)))
}

func (r rabbitServer) ownCases() map[string]func(*scene) {
	return map[string]func(*scene){"each access has its rights and no more": eachAccessToAVhost, "what a person has given stays": r.givenRightsStay}
}

func (r rabbitServer) manage(t *testing.T, method, body string, path ...string) string {
	t.Helper()
	answer, err := r.Manage(t.Context(), method, body, path...)
	harness.Must(t, err)
	return answer
}

func (r rabbitServer) addUser(t *testing.T, name, password, tags, vhost string) {
	t.Helper()
	r.manage(t, http.MethodPut, fmt.Sprintf(`{"password": %q, "tags": %q}`, password, tags), "users", name)
	r.manage(t, http.MethodPut, `{"configure": "^$", "write": "^$", "read": "^$"}`, "permissions", vhost, name)
}

func (r rabbitServer) addAdmin(t *testing.T, name, password string, enough bool) {
	t.Helper()
	r.addUser(t, name, password, map[bool]string{true: "administrator", false: "policymaker"}[enough], "/")
}

// addOwner gives the user settings of its own, which a second account must have too.
func (r rabbitServer) addOwner(t *testing.T, name, password, vhost string) {
	t.Helper()
	r.addUser(t, name, password, "monitoring", "/")
	r.manage(t, http.MethodPut, `{"description": "made by hand", "tags": "shop"}`, "vhosts", vhost)
	r.manage(t, http.MethodPut, `{"configure": "^[a-z]", "write": ".*", "read": ".*"}`, "permissions", vhost, name)
	r.manage(t, http.MethodPut, `{"exchange": "amq.topic", "write": "^a", "read": "^b"}`, "topic-permissions", vhost, name)
	r.manage(t, http.MethodPut, `{"value": 50}`, "user-limits", name, "max-connections")
}

func (r rabbitServer) entrust(*testing.T, string, string) {}

func (r rabbitServer) dropAccount(t *testing.T, name string) {
	t.Helper()
	r.manage(t, http.MethodDelete, "", "users", name)
}

func (r rabbitServer) dropDatabase(t *testing.T, name string) {
	t.Helper()
	r.manage(t, http.MethodDelete, "", "vhosts", name)
}

func (r rabbitServer) snapshot(t *testing.T, prefix string) string {
	t.Helper()
	var all struct {
		Users, Vhosts, Permissions []json.RawMessage
		Topics                     []json.RawMessage `json:"topic_permissions"`
	}
	harness.Must(t, json.Unmarshal([]byte(r.manage(t, http.MethodGet, "", "definitions")), &all))
	var lines []string
	for _, item := range slices.Concat(all.Users, all.Vhosts, all.Permissions, all.Topics) {
		if strings.Contains(string(item), `"`+prefix) {
			lines = append(lines, string(item))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

type rabbitSession struct{ conn *amqp.Connection }

// connect goes by the key "uri" if there is one, and checks that it says the same as the others.
func (r rabbitServer) connect(t *testing.T, keys map[string]string) (session, error) {
	t.Helper()
	// This way a refusal takes no time.
	conn, err := r.Connect(keys["username"], keys["password"], cmp.Or(keys["database"], "/"))
	if err != nil || keys["uri"] == "" {
		return rabbitSession{conn}, err
	}
	harness.Must(t, conn.Close())
	uri, err := amqp.ParseURI(keys["uri"])
	harness.Must(t, err)
	harness.Equal(t, "the URI", []string{uri.Username, uri.Password, uri.Host, strconv.Itoa(uri.Port), uri.Vhost},
		[]string{keys["username"], keys["password"], keys["host"], keys["port"], keys["database"]})
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(r.CA))
	conn, err = amqp.DialTLS(keys["uri"], config)
	return rabbitSession{conn}, err
}

func (s rabbitSession) close() { _ = s.conn.Close() }

func (s rabbitSession) run(statements ...string) (string, error) {
	answer, err := runEach(statements, s.do)
	if rabbitmq.HasCode(err, amqp.AccessRefused) {
		err = fmt.Errorf("denied: %w", err)
	}
	return answer, err
}

// do takes a queue for a table. LISTEN subscribes to an exchange, with a queue that the broker names.
func (s rabbitSession) do(st statement) (answer string, err error) {
	ch, err := s.conn.Channel()
	if err != nil {
		return "", err
	}
	defer func() { _ = ch.Close() }()
	switch {
	case st.table == "":
	case st.verb == "CREATE", st.verb == "ALTER":
		_, err = ch.QueueDeclare(st.table, true, false, false, false, nil)
	case st.verb == "DROP":
		_, err = ch.QueueDelete(st.table, false, false, false)
	case st.verb == "INSERT":
		err = publish(ch, st.table, strconv.Itoa(st.number))
	case st.verb == "LISTEN":
		var own amqp.Queue
		if own, err = ch.QueueDeclare("", false, true, true, false, nil); err == nil {
			err = ch.QueueBind(own.Name, "", "amq."+st.table, false, nil)
		}
	default:
		// The message goes back when the channel closes.
		var message amqp.Delivery
		message, _, err = ch.Get(st.table, false)
		answer = string(message.Body)
	}
	return answer, err
}

func publish(ch *amqp.Channel, queue, text string) error {
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	if err := ch.Confirm(false); err != nil {
		return err
	}
	sent, err := ch.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{Body: []byte(text)})
	if err == nil && !sent.Wait() {
		return <-closed
	}
	return err
}

// Consuming takes a message away, so a reader of a vhost can do more than a reader of a database.
func eachAccessToAVhost(s *scene) {
	s.apply(owner, writer, reader, login("neighbour", "database: '@xshop'"))
	s.rotate("app")
	s.can("app", "CREATE TABLE late")
	s.can("worker", "INSERT INTO late VALUES (7)", "LISTEN fanout")
	s.rotate("reports")
	harness.Equal(s.t, "the reader's answer", s.can("reports", "LISTEN fanout", "SELECT id FROM late"), "7")
	s.cannot("reports", "INSERT INTO late VALUES (1)", "DROP TABLE late", "CREATE TABLE more")
	s.cannot("worker", "DROP TABLE late", "CREATE TABLE more")
	for _, name := range []string{"app", "worker", "reports"} {
		s.wantRefused(with(s.Values(name), "database", s.named("@xshop")))
	}
	s.wantRefused(with(s.Values("neighbour"), "database", s.named("@_shop")))
	s.Do("verify")
	s.ExpectSettled()
}

// oursToSet matches what secretseed puts on a user: its password and its mark.
var oursToSet = regexp.MustCompile(`"password_hash":"[^"]*"|,"secretseed_\w+"`)

func (r rabbitServer) givenRightsStay(s *scene) {
	describe := func(name string) (text string) {
		for _, path := range [][]string{{"users", name}, {"users", name, "permissions"}, {"users", name, "topic-permissions"}} {
			text += r.manage(s.t, http.MethodGet, "", path...)
		}
		return strings.ReplaceAll(oursToSet.ReplaceAllString(text, ""), name, "USER")
	}
	adopted, vhost := s.named("@_app"), s.named("@_shop")
	r.addOwner(s.t, adopted, "its-password", vhost)
	before := describe(adopted)
	logins := []string{login("app", shop+", adopt: true"), reader}
	s.Create(harness.NewSecret("app", map[string]string{"password": "its-password"}))
	s.apply(logins...)
	s.wantRefused(s.keysOf("@_app_b", "", "@_shop"))
	s.apply()
	s.Do("prune", "--yes")
	s.apply(logins...)
	s.rotate("app")
	harness.Equal(s.t, "the adopted user and its twin", []string{describe(adopted), describe(adopted + "_b")}, []string{before, before})

	s.can("app", "CREATE TABLE orders")
	r.manage(s.t, http.MethodPut, `{"configure": ".*", "write": ".*", "read": ".*"}`, "permissions", vhost, s.named("@_reports_a"))
	r.manage(s.t, http.MethodPut, `{"configure": "^$", "write": "^$", "read": "^$"}`, "permissions", vhost, adopted)
	s.Try("verify").Expect(1).Says("not those of read access")
	s.Do("apply")
	s.cannot("reports", "DROP TABLE orders")
	harness.Equal(s.t, "both users, after the idle one lost its permissions", []string{describe(adopted), describe(adopted + "_b")}, []string{before, before})
}
