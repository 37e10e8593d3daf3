package specs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func withMySQL(fields string) string {
	return withTarget("mysql: {<<: {host: db, user: app, passwordKey: p}, " + fields + "}")
}

func withValkey(fields string) string {
	return withTarget("valkey: {<<: {hosts: [db], passwordKey: p}, " + fields + "}")
}

func withExec(set, fields string) string {
	return withTarget(`exec: {set: {<<: {command: [set], stdin: "{{ .p }}"}, ` + set + `}, verify: {command: [try], env: {P: "{{ .p }}"}}, ` + fields + "}")
}

func TestEachKindOfTargetGetsItsDefaults(t *testing.T) {
	p := Ref{"s", "p"}
	for text, want := range map[string]Target{
		withMySQL(""): {Kind: KindMySQL, Login: &Login{Hosts: []HostPort{{"db", 3306}}, User: "app", UserHost: "%", Password: p, SSLMode: "verify-full"}},
		withMySQL("database: d, userHost: LocalHost, admin: {user: root, passwordFrom: admin/p}"): {Kind: KindMySQL, HasAdmin: true, Login: &Login{
			Hosts: []HostPort{{"db", 3306}}, Database: "d", User: "app", UserHost: "localhost", Password: p, SSLMode: "verify-full", AdminUser: "root", AdminPassword: Ref{"admin", "p"},
		}},
		withValkey(`hosts: [DB, "db:1", "::1", "[::1]:2"]`): {Kind: KindValkey, Login: &Login{
			Hosts: []HostPort{{"db", 6379}, {"db", 1}, {"::1", 6379}, {"::1", 2}}, User: "default", Password: p, SSLMode: "verify-full",
		}},
	} {
		want.Keys, want.Verified = []string{"p"}, []string{"p"}
		if diff := cmp.Diff(&want, mustLoad(t, text).Secret("s").Rotation.Target); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

func TestAnExecTargetLearnsTheKeysInItsEnvAndStdin(t *testing.T) {
	target := mustLoad(t, withExec(`command: [set, "", 007], env: {Q: "{{ .hash }}", OLD: '{{ current "p" }}'}`, "")).Secret("s").Rotation.Target
	got := fmt.Sprintf("%v %v %t %q %v", target.Keys, target.Verified, target.HasAdmin, target.Exec.Set.Command, target.Exec.RefusedStatus)
	if want := `[p q] [p] false ["set" "" "007"] [77]`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestMySQLAndValkeyOverlapOnOneAccount(t *testing.T) {
	for _, text := range []string{withMySQL(""), withValkey("")} {
		mustLoad(t, strings.Replace(text, "rotation: {", "rotation: {overlap: 1h, ", 1))
	}
	mustLoad(t, withAccounts("overlap: 1h, "+strings.Replace(twoRoles, "postgres", "mysql", 1), accountKey))
}

func TestAMistakeInANewerKindOfTargetGivesOneError(t *testing.T) {
	second := func(target string) string {
		return "\n- {name: t, data: [{key: p}], rotation: {target: {" + target + "}}}"
	}
	checkMistakes(t, []mistake{
		{withMySQL("user: app@%"), `in "userHost"`},
		{withMySQL("passwordKey: raw"), "a MySQL password is text"},
		{withMySQL("") + second("mysql: {host: DB, user: app, passwordKey: p}"), "s already sets the password of this account"},
		{withValkey("hosts: ['redis://:hunter2@db']"), "HOST or HOST:PORT"},
		{withValkey("hosts: ['db:0']"), "HOST or HOST:PORT"},
		{withValkey("hosts: ['db:']"), "HOST or HOST:PORT"},
		{withValkey("hosts: [db, 'DB:6379']"), "listed twice"},
		{withValkey("user: a b"), "has no space"},
		{withValkey("") + second("valkey: {hosts: [other, db], passwordKey: p}"), "s already sets the password of this user"},
		{withAccounts("overlap: 1h, target: {valkey: {hosts: [db], passwordKey: p}}", accountKey), "takes no account key"},
		{withExec("command: [set, '{{ .p }}']", ""), `pass values in "env" or "stdin"`},
		{withExec("command: ['']", ""), "must start with a program"},
		{withExec("stdin: text", ""), `"set" sends no new value`},
		{strings.Replace(withExec("", ""), "rotation: {", "rotation: {overlap: 1h, ", 1), "needs two accounts on a target of kind exec"},
		{withMySQL("caFrom: admin/p"), "a key that holds certificates"},
		{withMySQL("caFrom: admin/ca"), `admin declares no key "ca"`},
		{withMySQL("caFrom: user, ca: ''"), "not both"},
		{withMySQL("caFrom: -----BEGIN CERTIFICATE-----"), `goes in "ca"`},
	}, false)
	mustLoad(t, withMySQL("")+second("mysql: {host: db, user: app, userHost: localhost, passwordKey: p}"))
}

func TestCAFromMakesASourceButNoAdmin(t *testing.T) {
	const field = "caFrom: ca/crt"
	for _, text := range []string{
		withPostgres(field), withMySQL(field), withValkey(field), withExec("", field), strings.Replace(withHTTP("", ""), "http: {", "http: {"+field+", ", 1),
	} {
		spec := mustLoad(t, text+"\n- {name: ca, data: [{key: crt, type: external}]}")
		if sources, admin := spec.Secret("s").Sources, spec.Secret("ca").Key("crt").AdminOf; fmt.Sprint(sources) != "[ca]" || admin != nil {
			t.Errorf("%s\nhas the sources %v, and the certificate is the admin of %v", text, sources, admin)
		}
	}
}

func TestUnverifiedTLSGivesOneWarningForTheWholeSpec(t *testing.T) {
	const says = "TLS is off or unverified on this target, so"
	checkMistakes(t, []mistake{
		{withPostgres("sslmode: prefer"), says},
		{withMySQL("sslmode: require"), says},
		{withValkey("hosts: [localhost, db], sslmode: disable"), says},
		{withHTTP("url: http://h/", "url: http://h/"), says},
		{withMySQL("sslmode: disable") + "\n- {name: t, data: [{key: p}], rotation: {target: {valkey: {hosts: [db], passwordKey: p, sslmode: require}}}}", "(and on 1 more)"},
	}, true)
	for _, text := range []string{
		withMySQL("sslmode: require, caFrom: user"), withPostgres("sslmode: verify-ca"), withPostgres("sslmode: disable, host: 127.0.0.1"), withHTTP("url: 'http://[::1]:80/'", ""),
	} {
		if warnings := mustLoad(t, text).Warnings; len(warnings) > 0 {
			t.Errorf("%s\n%v", text, warnings)
		}
	}
}
