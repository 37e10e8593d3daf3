package drivers

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/target/targettest"
	"github.com/secretseed/secretseed/specs"
)

func TestEveryKindOfTheSchemaHasADriver(t *testing.T) {
	var schema struct {
		Definitions struct {
			Rotation struct {
				Properties struct {
					Target struct {
						Properties map[specs.TargetKind]json.RawMessage
					}
				}
			}
		}
	}
	if err := json.Unmarshal(specs.Schema(), &schema); err != nil {
		t.Fatal(err)
	}
	want := slices.Sorted(maps.Keys(schema.Definitions.Rotation.Properties.Target.Properties))
	if got := slices.Sorted(maps.Keys(kinds)); !slices.Equal(got, want) {
		t.Errorf("there are drivers for %v, and the schema has %v", got, want)
	}
}

func withHTTPSet(fields string) string {
	return `{http: {set: {url: "https://admin/{{ .password }}", ` + fields + `}, verify: {url: "https://App/{{ .password }}"}}}`
}

func TestWhatIsKnownOfATargetWithoutContactingIt(t *testing.T) {
	for _, c := range []struct {
		target, account, server string
		hasAdmin                bool
	}{
		{`{postgres: {host: DB, database: d, user: App, passwordKey: password}}`, "App@db:5432", "db:5432", false},
		{`{postgres: {host: "::1", port: 1, database: d, user: a, passwordKey: password, admin: {user: root, passwordFrom: root/password}}}`, "a@::1:1", "[::1]:1", true},
		{`{postgres: {host: db, database: d, userKey: username, passwordKey: password, admin: {user: root, passwordFrom: root/password}}}`, "a@db:5432", "db:5432", true},
		{`{mysql: {host: DB, user: App, passwordKey: password}}`, "mysql App@%@db:3306", "db:3306", false},
		{`{mysql: {host: db, userKey: username, userHost: h, passwordKey: password, admin: {user: root, passwordFrom: root/password}}}`, "mysql a@h@db:3306", "db:3306", true},
		{`{valkey: {hosts: [DB, replica], passwordKey: password}}`, "valkey default@db:6379", "db:6379", false},
		{`{valkey: {hosts: [db], passwordKey: password, admin: {user: default, passwordFrom: root/password}}}`, "valkey default@db:6379", "db:6379", false},
		{`{mongodb: {hosts: [DB, other], user: App, passwordKey: password}}`, "mongodb admin.App@db:27017", "db:27017", false},
		{`{rabbitmq: {host: MQ, vhost: v, userKey: username, passwordKey: password, admin: {user: root, passwordFrom: root/password}}}`, "rabbitmq a@mq:5671", "mq:5671", true},
		{`{exec: {set: &p {command: [tool], stdin: "{{ .password }}"}, verify: *p}}`, "exec app", "exec tool", true},
		{withHTTPSet(`body: '{{ current "root/password" }}'`), "https://App app", "app:443", true},
		{withHTTPSet(`body: '{{ current "password" }}'`), "https://App app", "app:443", false},
		{withHTTPSet(`body: '{{ current "bearer" }}'`), "https://App app", "app:443", false},
		{withHTTPSet(`body: '{{ .old }}'`), "https://App app", "app:443", false},
	} {
		secret := targettest.Secret(t, c.target)
		spec := secret.Rotation.Target
		if RunsPrograms(spec) != (spec.Exec != nil) {
			t.Errorf("%s: RunsPrograms is %t", c.target, RunsPrograms(spec))
		}
		if Account(secret) != c.account || Server(spec) != c.server || spec.HasAdmin != c.hasAdmin {
			t.Errorf("%s: got %q, %q and %t", c.target, Account(secret), Server(spec), spec.HasAdmin)
		}
	}
}

func TestNoTargetHasNoAccountAndNoService(t *testing.T) {
	for _, spec := range []*specs.Target{nil, {}} {
		secret := &specs.Secret{Rotation: &specs.Rotation{Target: spec}}
		if _, err := New(spec, nil); err == nil || Account(secret) != "" || Server(spec) != "" {
			t.Errorf("%+v passed for a target", spec)
		}
	}
	if got := Account(&specs.Secret{}); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestACAFromWithNoCertificateNeverMeansTheSystemsRoots(t *testing.T) {
	for _, fields := range []string{
		"postgres: {host: db, database: d, user: a, passwordKey: password",
		"mysql: {host: db, user: a, passwordKey: password",
		"valkey: {hosts: [db], passwordKey: password",
		"mongodb: {hosts: [db], user: a, passwordKey: password",
		"rabbitmq: {host: db, user: a, passwordKey: password",
		`http: {set: &r {url: "https://h/{{ .password }}"}, verify: *r`,
		`exec: {set: &p {command: [tool], stdin: "{{ .password }}"}, verify: *p`,
	} {
		spec := targettest.Secret(t, "{"+fields+", caFrom: bearer}}").Rotation.Target
		for text, want := range map[string]string{"": "has no value yet", "hunter2": "holds no PEM certificate"} {
			_, err := New(spec, targettest.Password(text))
			targettest.Expect(t, err, targettest.Failed, want)
		}
	}
}

func TestProgramsShareAnEndpointOnlyIfTheyAreGivenTheSameThings(t *testing.T) {
	endpoint := func(verify string) string {
		return Endpoint(targettest.Secret(t, `{exec: {set: &p `+verify+`, verify: *p}}`).Rotation.Target)
	}
	const first = `{command: [sh, -c, login], env: {HOST: a, P: "{{ .password }}"}}`
	for other, same := range map[string]bool{
		`{env: {P: "{{ .password }}", HOST: a}, command: [sh, -c, login]}`:           true,
		`{command: [sh, -c, other], env: {HOST: a, P: "{{ .password }}"}}`:           false,
		`{command: [sh, -c, login], env: {HOST: b, P: "{{ .password }}"}}`:           false,
		`{command: [sh, -c, login], env: {HOST: a, P: "{{ .password }}"}, stdin: b}`: false,
	} {
		if got := endpoint(first) == endpoint(other); got != same {
			t.Errorf("%s: the same is %t", other, got)
		}
	}
}
