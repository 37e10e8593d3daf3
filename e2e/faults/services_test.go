package faults_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/mongodb"
	"github.com/secretseed/secretseed/e2e/mysql"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/rabbitmq"
	"github.com/secretseed/secretseed/e2e/relay"
	"github.com/secretseed/secretseed/e2e/valkey"
	"github.com/secretseed/secretseed/e2e/web"
)

// service is a running system that checks passwords.
type service interface {
	// target is the spec's `target` in YAML. It reaches the service through the login's relay.
	target(l *login) string
	// create makes the login's two accounts and its admin. Only the first account has a known password.
	create(l *login, password, adminPassword string)
	// accepts has an answer for each node.
	accepts(t *testing.T, c credential) []bool
	// refusal is an error in the service's protocol, with that text, in answer to a message.
	refusal(m *relay.Message, text string) string
}

// shared starts a server on first use, and stops it after the package's last test.
func shared[S interface{ Stop() }](start func(context.Context) (S, error)) func(*testing.T) S {
	once := sync.OnceValues(func() (S, error) {
		server, err := start(context.Background())
		if err != nil {
			return server, err
		}
		return server, harness.AtExit(server.Stop)
	})
	return func(t *testing.T) S {
		t.Helper()
		server, err := once()
		harness.Must(t, err)
		return server
	}
}

var (
	sharedPostgres = shared(postgres.Start)
	sharedMySQL    = shared(func(ctx context.Context) (*mysql.Server, error) { return mysql.Start(ctx, mysql.MySQL) })
	sharedMariaDB  = shared(func(ctx context.Context) (*mysql.Server, error) { return mysql.Start(ctx, mysql.MariaDB) })
	sharedMongoDB  = shared(func(ctx context.Context) (*mongodb.Server, error) { return mongodb.Start(ctx, 1) })
	sharedRabbitMQ = shared(rabbitmq.Start)
	sharedValkey   = shared(func(ctx context.Context) (*valkey.Server, error) {
		return valkey.Start(ctx, valkey.Options{Config: "masterauth " + valkeyPassword, ACL: "user default on >" + valkeyPassword + " ~* &* +@all"})
	})
)

// valkeyPassword is that of the user "default", which no target changes.
const valkeyPassword = "password-of-the-tests"

type postgresService struct{ *postgres.Server }

func startPostgres(t *testing.T) service { return postgresService{sharedPostgres(t)} }

func (p postgresService) target(l *login) string {
	return fmt.Sprintf("{postgres: {host: %s, port: %d, database: postgres, %s}}", relay.Host, l.relay.To(p.Port), l.databaseFields())
}

func (p postgresService) create(l *login, password, adminPassword string) {
	ctx := l.t.Context()
	harness.Must(l.t, p.Exec(ctx, fmt.Sprintf(`CREATE ROLE %[1]s LOGIN; CREATE ROLE %[2]s LOGIN IN ROLE %[1]s; ALTER ROLE %[2]s SET role = '%[1]s';
		CREATE ROLE %[3]s LOGIN CREATEROLE IN ROLE pg_signal_backend; GRANT %[1]s, %[2]s TO %[3]s WITH ADMIN OPTION`, l.first, l.second, l.admin)))
	harness.Must(l.t, p.SetPassword(ctx, l.first, password))
	harness.Must(l.t, p.SetPassword(ctx, l.admin, adminPassword))
}

func (p postgresService) accepts(t *testing.T, c credential) []bool {
	t.Helper()
	accepted, err := p.Accepts(t.Context(), c.user, c.password)
	harness.Must(t, err)
	return []bool{accepted}
}

func (postgresService) refusal(_ *relay.Message, text string) string {
	fields := "SFATAL\x00CXX000\x00M" + text + "\x00D" + text + "\x00\x00"
	return string(binary.BigEndian.AppendUint32([]byte("E"), uint32(4+len(fields)))) + fields
}

type mysqlService struct{ *mysql.Server }

func startMySQL(t *testing.T) service   { return mysqlService{sharedMySQL(t)} }
func startMariaDB(t *testing.T) service { return mysqlService{sharedMariaDB(t)} }

func (m mysqlService) target(l *login) string {
	return fmt.Sprintf("{mysql: {host: %s, port: %d, %s}}", relay.Host, l.relay.To(m.Port), l.databaseFields())
}

func (m mysqlService) create(l *login, password, adminPassword string) {
	statements := `CREATE USER %[1]s IDENTIFIED BY %[4]s, %[2]s IDENTIFIED BY 'unknown', %[3]s IDENTIFIED BY %[5]s; GRANT ALL ON *.* TO %[3]s`
	if m.Flavor == mysql.MySQL {
		statements += "; GRANT APPLICATION_PASSWORD_ADMIN ON *.* TO %[1]s, %[2]s"
	}
	harness.Must(l.t, m.Exec(l.t.Context(), fmt.Sprintf(statements, l.first, l.second, l.admin, mysql.Quote(password), mysql.Quote(adminPassword))))
}

func (m mysqlService) accepts(t *testing.T, c credential) []bool {
	t.Helper()
	accepted, err := m.Accepts(t.Context(), c.user, c.password)
	harness.Must(t, err)
	return []bool{accepted}
}

// A packet starts with three bytes of length and its number. The error is 1064, a syntax error.
func (mysqlService) refusal(m *relay.Message, text string) string {
	payload := "\xff\x28\x04#42000" + text
	return string(binary.LittleEndian.AppendUint32(nil, uint32(len(payload))|uint32(m.Text[3]+1)<<24)) + payload
}

type valkeyService struct{ *valkey.Server }

func startValkey(t *testing.T) service { return valkeyService{sharedValkey(t)} }

func (v valkeyService) target(l *login) string {
	return fmt.Sprintf("{valkey: {hosts: [%q, %q], %s}}", relay.Address(l.relay.To(v.Primary.Port)), relay.Address(l.relay.To(v.Replica.Port)), l.databaseFields())
}

func (v valkeyService) create(l *login, password, adminPassword string) {
	for _, node := range v.Nodes() {
		for user, password := range map[string]string{l.first: password, l.admin: adminPassword} {
			_, err := node.Do(l.t.Context(), "default", valkeyPassword, "ACL", "SETUSER", user, "on", ">"+password, "+@all")
			harness.Must(l.t, err)
		}
	}
}

func (v valkeyService) accepts(t *testing.T, c credential) []bool {
	t.Helper()
	var answers []bool
	for _, node := range v.Nodes() {
		accepted, err := node.Accepts(t.Context(), c.user, c.password)
		harness.Must(t, err)
		answers = append(answers, accepted)
	}
	return answers
}

func (valkeyService) refusal(_ *relay.Message, text string) string { return "-ERR " + text + "\r\n" }

type mongoService struct{ *mongodb.Member }

func startMongoDB(t *testing.T) service { return mongoService{sharedMongoDB(t).Members[0]} }

func (m mongoService) target(l *login) string {
	return fmt.Sprintf("{mongodb: {hosts: [%q], replicaSet: %s, database: shop, %s}}", relay.Address(l.relay.To(m.Port)), mongodb.SetName, l.databaseFields())
}

func (m mongoService) create(l *login, password, adminPassword string) {
	add := func(database, user, password, role string) {
		fields := bson.M{"pwd": password, "roles": []string{role}, "mechanisms": []string{"SCRAM-SHA-256"}}
		_, err := m.Run(l.t.Context(), mongodb.Root, database, mongodb.Command("createUser", user, fields))
		harness.Must(l.t, err)
	}
	add("shop", l.first, password, "readWrite")
	add("shop", l.second, "unknown", "readWrite")
	add("admin", l.admin, adminPassword, "root")
}

func (m mongoService) accepts(t *testing.T, c credential) []bool {
	t.Helper()
	accepted, err := m.Accepts(t.Context(), mongodb.User{Database: "shop", Name: c.user, Password: c.password})
	harness.Must(t, err)
	return []bool{accepted}
}

// A reply has its length, its own number, that of the request, the code of OP_MSG, and five bytes of flags and kind.
func (mongoService) refusal(m *relay.Message, text string) string {
	body, _ := bson.Marshal(bson.M{"ok": 0, "code": 8, "errmsg": text}) // Plain values always encode.
	reply := binary.LittleEndian.AppendUint64(nil, uint64(21+len(body)))
	reply = binary.LittleEndian.AppendUint32(append(reply, m.Text[4:8]...), 2013)
	return string(reply) + "\x00\x00\x00\x00\x00" + string(body)
}

type rabbitService struct{ *rabbitmq.Server }

func startRabbitMQ(t *testing.T) service { return rabbitService{sharedRabbitMQ(t)} }

// Only the management API is behind the relay, since an AMQP client does not wait for an answer to each message.
func (r rabbitService) target(l *login) string {
	return fmt.Sprintf("{rabbitmq: {host: %s, port: %d, managementURL: %q, vhost: shop, %s}}",
		rabbitmq.Host, r.Port, "http://"+relay.Address(l.relay.To(r.ManagementPort)), l.databaseFields())
}

func (r rabbitService) create(l *login, password, adminPassword string) {
	put := func(body string, path ...string) {
		_, err := r.Manage(l.t.Context(), http.MethodPut, body, path...)
		harness.Must(l.t, err)
	}
	put(fmt.Sprintf(`{"password": %q, "tags": "administrator"}`, adminPassword), "users", l.admin)
	put("{}", "vhosts", "shop")
	for user, password := range map[string]string{l.first: password, l.second: "unknown"} {
		put(fmt.Sprintf(`{"password": %q, "tags": ""}`, password), "users", user)
		put(`{"configure": ".*", "write": ".*", "read": ".*"}`, "permissions", "shop", user)
	}
}

func (r rabbitService) accepts(t *testing.T, c credential) []bool {
	t.Helper()
	accepted, err := r.Accepts(c.user, c.password)
	harness.Must(t, err)
	return []bool{accepted}
}

func (rabbitService) refusal(_ *relay.Message, text string) string {
	body := fmt.Sprintf(`{"error": %[1]q, "reason": %[1]q}`, text)
	return fmt.Sprintf("HTTP/1.1 400 Bad Request\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// webService is reached by the `http` target, or by `exec` if byProgram is set.
type webService struct {
	*web.Server

	byProgram bool
}

func startHTTP(t *testing.T) service { return webService{web.Start(t), false} }
func startExec(t *testing.T) service { return webService{web.Start(t), true} }

func (w webService) target(l *login) string {
	const (
		body  = `'{"user": {{ .username | json }}, "password": {{ .password | json }}}'`
		tried = `{username: "{{ .username }}", password: "{{ .password }}"}`
	)
	url, changer := "http://"+relay.Address(l.relay.To(w.Port)), strings.Replace(tried, `"{{ .password }}"`, `'{{ current "password" }}'`, 1)
	if l.byAdmin {
		changer = fmt.Sprintf(`{username: %s, password: '{{ key "admin/password" }}'}`, l.admin)
	}
	if w.byProgram {
		return fmt.Sprintf("{exec: {set: {command: %s, env: %s, stdin: %s}, verify: {command: %s, env: %s}}}",
			web.Command(l.t, http.MethodPut, url), changer, body, web.Command(l.t, http.MethodGet, url), tried)
	}
	return fmt.Sprintf("{http: {set: {method: PUT, url: %[1]q, basicAuth: %s, body: %s}, verify: {url: %[1]q, basicAuth: %[4]s}}}", url, changer, body, tried)
}

func (w webService) create(l *login, password, adminPassword string) {
	w.SetPassword(l.first, password)
	w.SetPassword(l.second, "")
	w.SetPassword(l.admin, adminPassword)
}

func (w webService) accepts(_ *testing.T, c credential) []bool {
	return []bool{w.Accepts(c.user, c.password)}
}

func (webService) refusal(_ *relay.Message, text string) string {
	return fmt.Sprintf("HTTP/1.1 400 %[1]s\r\nContent-Length: %[2]d\r\n\r\n%[1]s", text, len(text))
}
