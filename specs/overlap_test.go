package specs

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	accountKey  = "{key: name, type: account, accounts: [a, b]}"
	twoRoles    = "target: {postgres: {host: db, database: d, userKey: name, passwordKey: p, admin: {user: root, passwordFrom: root/p}}}"
	twoWebUsers = `target: {http: {set: {url: "https://h/{{ .name }}", body: "{{ .p }}"}, verify: {url: "https://h/", body: "{{ .login }}"}}}`
)

func withAccounts(rotation, keys string) string {
	return `
- {name: root, data: [{key: p}, {key: name, value: root}]}
- {name: s, rotation: {` + rotation + `}, data: [{key: p}, {key: login, template: "{{ .name }}:{{ .p }}"}, ` + keys + "]}"
}

// withPinned has a self-signed certificate from that key in the Secret s, and a bundle of it in another.
func withPinned(rotation, from, keys string) string {
	return `
- {name: s, rotation: {` + rotation + `}, data: [{key: p}, {key: k, type: privateKey}, {key: crt, type: certificate, from: ` + from + `, dnsNames: [a]}` + keys + `]}
- {name: t, data: [{key: k, type: privateKey}]}
- {name: u, data: [{key: ca.crt, type: trustBundle, from: s/crt}]}`
}

func TestATargetWithTwoAccountsNamesItsAccountKey(t *testing.T) {
	for _, target := range []string{twoRoles, twoWebUsers} {
		secret := mustLoad(t, withAccounts("overlap: 10m, maxOverlap: 1d, "+target, accountKey)).Secret("s")
		r, key := secret.Rotation, secret.Key("name")
		got := fmt.Sprintln(r.Overlap, r.MaxOverlap, r.Target.AccountKey, r.Target.Keys, key.Accounts, key.Type.Random(), key.Type.Derived(), key.Rotate)
		if want := "10m0s 24h0m0s name [p] [a b] false false false\n"; got != want {
			t.Errorf("%s: got %s", target, got)
		}
	}
}

func TestOverlapIsOnWhereverTwoCredentialsCanBeValid(t *testing.T) {
	const (
		valkey = "target: {valkey: {hosts: [h], passwordKey: p}}"
		mysql  = "target: {mysql: {host: h, user: u, passwordKey: p}}"
		root   = "[{name: s, data: [{key: k, type: privateKey}, {key: crt, type: certificate, from: k, isCA: true}]}]"
	)
	for text, want := range map[string]time.Duration{
		withRotation(valkey):               DefaultOverlap,
		withRotation(mysql):                DefaultOverlap,
		withAccounts(twoRoles, accountKey): DefaultOverlap,
		root:                               DefaultOverlap,
		withPinned("", "k", ""):            DefaultOverlap,
		withPinned("overlap: none, "+pgTarget, "t/k", ""): 0,
		withRotation("overlap: 1h, " + valkey):            time.Hour,
		withRotation("overlap: none, " + valkey):          0,
		withRotation("overlap: None, " + mysql):           0,
		withRotation(pgTarget):                            0,
		withRotation("every: 30d"):                        0,
	} {
		if got := mustLoad(t, text).Secret("s").Rotation.Overlap; got != want {
			t.Errorf("%s\nhas an overlap of %s, want %s", text, got, want)
		}
	}
}

func TestOnlyATargetsOwnKeysRotateUnasked(t *testing.T) {
	secret := mustLoad(t, "[{name: s, rotation: {"+pgTarget+"}, data: [{key: p}, {key: superuser}, {key: session, rotate: true}]}]").Secret("s")
	for name, want := range map[string]bool{"p": true, "superuser": false, "session": true} {
		if secret.Key(name).Rotate != want {
			t.Errorf("%s: want Rotate to be %t", name, want)
		}
	}
}

func TestOverlapNeedsNoTargetAndAnAccountKeyOutlivesOne(t *testing.T) {
	for _, text := range []string{withRotation("overlap: 1h, maxOverlap: 1h"), withAccounts("target: none", accountKey)} {
		if warnings := mustLoad(t, text).Warnings; len(warnings) > 0 {
			t.Errorf("%s\n%v", text, warnings)
		}
	}
}

func TestAMistakeInAnOverlapSaysWhatToWrite(t *testing.T) {
	const oneName = "{key: name, value: a}"
	edited := func(target, old, replacement, keys string) string {
		return withAccounts("overlap: 1h, "+strings.Replace(target, old, replacement, 1), keys)
	}
	second := func(fields string) string {
		return withAccounts("overlap: 1h, "+twoRoles, accountKey) + "\n- {name: t, data: [{key: p}], rotation: {target: {postgres: {host: db, database: d, passwordKey: p, " + fields + "}}}}"
	}
	checkMistakes(t, []mistake{
		{withRotation("overlap: 0s"), "the shortest interval is 1s"},
		{withRotation("overlap: 90m, maxOverlap: 1h"), "write maxOverlap: 1h30m or more"},
		{withRotation("overlap: 1h, " + pgTarget), `type: account, accounts: [app_a, app_b]}, and write userKey: username in place of "user"`},
		{edited(twoWebUsers, "", "", oneName), `use {{ key "username" }} in both "set" and "verify"`},
		{edited(twoWebUsers, "{{ .name }}", "a", accountKey), "does not read this account key"},
		{edited(twoWebUsers, "{{ .login }}", `{{ current \"name\" }}{{ .p }}`, accountKey), "does not read this account key"},
		{edited(twoWebUsers, "{{ .name }}", "{{ .nope }}", accountKey), `no key "nope"`},
		{edited(twoRoles, "userKey: name", "user: a", accountKey), "write userKey: name in place of"},
		{edited(twoRoles, "userKey: name", "userKey: name, user: a", accountKey), "not both"},
		{edited(twoRoles, "userKey: name", "userkey: name", accountKey), `(did you mean "userKey"?)`},
		{edited(twoRoles, "userKey: name", "userKey: nope", accountKey), `no key "nope"`},
		{edited(twoRoles, "userKey: name", "userKey: root/name", accountKey), "a key of this Secret"},
		{edited(twoRoles, "", "", oneName), "a key of type account"},
		{edited(twoRoles, ", admin: {user: root, passwordFrom: root/p}", "", accountKey), "two accounts need an admin"},
		{edited(twoRoles, "user: root", "user: b", accountKey), "use a third account"},
		{edited(twoRoles, "", "", fmt.Sprintf("{key: name, type: account, accounts: [a, b%063d]}", 0)), "at most 63 bytes"},
		{edited(twoRoles, "", "", "{key: name, type: account, accounts: [a, a]}"), "listed twice"},
		{edited(twoRoles, "", "", accountKey+", {key: more, type: account, accounts: [c, d]}"), "a Secret has one account key"},
		{withAccounts("overlap: none, "+twoRoles, accountKey), `remove "overlap: none"`},
		{withRotation("maxOverlap: 1d"), `"maxOverlap" needs "overlap"`},
		{withAccounts("maxOverlap: 1m, "+twoRoles, accountKey), "write maxOverlap: 10m or more"},
		{withAccounts("overlap: 1h", accountKey), `add "target" to "rotation"`},
		{withPinned("", "t/k", ""), "a key of the same Secret"},
		{withPinned("", "c", ", {key: c, type: privateKey, from: k}"), "not a converted one"},
		{withPinned("", "nope", ""), `no key "nope"`},
		{withPinned(pgTarget, "k", ""), "cannot share a Secret"},
		{withPinned("", "k", ", {key: ca, type: certificate, from: k, isCA: true}"), "cannot share a Secret"},
		{second("user: b"), "s already sets the password of this role"},
		{second("user: c, admin: {user: a, passwordFrom: s/p}"), "use an admin with one account"},
	}, false)
}
