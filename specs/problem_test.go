package specs

import (
	"fmt"
	"strings"
	"testing"
)

func withSecretFields(fields string) string { return "- {name: s, data: [{key: p}], " + fields + "}" }

func withRotation(fields string) string { return withSecretFields("rotation: {" + fields + "}") }

func withWindow(fields string) string { return withRotation("every: 30d, window: {" + fields + "}") }

// mistake is a spec with exactly one problem, and a part of the line that reports it.
// No report may hold the word hunter2, which stands for a value.
type mistake struct{ spec, want string }

// shapeMistakes are those that the JSON Schema finds as well.
var shapeMistakes = []mistake{
	{"secret: []", `unknown field "secret" (did you mean "secrets"?)`},
	{"secrets: {a: hunter2}", `"secrets" must be a list`},
	{"version: 2", `"version" must be 1`},
	{"namespace: Apps", "not a valid namespace"},
	{"owner: team/a", "not a valid owner"},
	{"apiVersion: v1\nkind: Secret\nstringData: {p: hunter2}", "a Kubernetes manifest, not a spec"},
	{"name: s\ndata: [{key: k}]", `put "- " before "name"`},
	{"- hunter2", "a Secret must be a mapping"},
	{"- {data: [{key: k}]}", `"name" is missing`},
	{"- {Name: s, data: [{key: k}]}", `(did you mean "name"?)`},
	{"- {name: s}", `s: "data" is missing`},
	{"- {name: s, keys: [{key: k}]}", `(did you mean "data"?)`},
	{"- {name: s, data: []}", "at least one key"},
	{"- {name: s, data: {password: hunter2}}", `"data" must be a list`},
	{"- {name: My_App, data: [{key: k}]}", `(did you mean "my-app"?)`},
	{"- {name: " + strings.Repeat("a", 254) + ", data: [{key: k}]}", "at most 253 characters"},
	{"- {name: secretseed-0123456789abcdef, data: [{key: k}]}", "reserved for companion"},
	{withSecretFields("export: maybe"), `"export" must be true or false`},
	{withSecretFields("type: kubernetes.io/service-account-token"), "cannot declare one"},
	{withSecretFields("labels: [a]"), `"labels" must be a mapping`},
	{withSecretFields("labels: {a: 'hunter2:'}"), `the label "a" is not valid`},
	{withSecretFields("labels: {a: b,hunter2}"), "has no value"},
	{withSecretFields("labels: {secretseed.dev/owner: x}"), "reserved"},
	{withSecretFields("labels: {app.kubernetes.io/instance: x}"), "Argo CD tracking mark"},
	{withSecretFields("annotations: {argocd.argoproj.io/tracking-id: x}"), "Argo CD tracking mark"},
	{withKeys("hunter2"), "a key must be a mapping"},
	{withKeys("{name: k}"), `(did you mean "key"?)`},
	{withKeys("{key: ..k}"), `cannot be "." or start with ".."`},
	{withKeys("{key: " + strings.Repeat("a", 254) + "}"), "at most 253 characters"},
	{withKeyK("password: hunter2"), `s/k: unknown field "password": a key takes key, type,`},
	{withKeyK("vaule: hunter2"), `(did you mean "value"?)`},
	{withKeyK("value:hunter2"), `write "value" with a colon and then a space`},
	{withKeyK("value=hunter2"), `write "value" with a colon and then a space`},
	{withKeyK("value: a,hunter2"), "holds a comma in quotes"},
	{withKeyK("value: a,hunter2: b"), "unknown field: a key takes"},
	{withKeyK("value: [hunter2]"), "must be a single value"},
	{withKeyK("value: ''"), "no empty value is ever written"},
	{withKeyK("value: null"), `"value" has no value`},
	{withKeyK("value: hunter2, length: 8"), `"length" does not belong to type literal: it is a field of password, bytes`},
	{withKeyK("value: hunter2, template: x"), `"template" does not belong to type literal`},
	{withKeyK("type: password, value: hunter2"), `"value" does not belong to type password`},
	{withKeyK("type: literal"), `"value" is missing`},
	{withKeyK("type: PrivateKey, size: 1"), `(did you mean "privateKey"?)`},
	{withKeyK("type: diploma"), "choose from password, bytes"},
	{withKeyK("type: external, rotate: false"), `"rotate" does not belong to type external`},
	{withKeyK("length: 4097"), "from 1 to 4096"},
	{withKeyK("length: hunter2"), "whole number"},
	{withKeyK("length: 32.5"), "whole number"},
	{withKeyK("length: '4.000'"), "whole number"},
	{withKeyK("length: "), `"length" has no value`},
	{withKeyK("symbols: true"), "no letters or digits"},
	{withKeyK("symbols: '§'"), "printable ASCII"},
	{withKeyK("symbols: ''"), `"symbols" is empty`},
	{withKeyK("alphabet: 'a b'"), "printable ASCII"},
	{withKeyK("type: bytes, encoding: HEX"), `(did you mean "hex"?)`},
	{withKeyK("type: privateKey, algorithm: bcrypt"), "choose from ed25519"},
	{withKeyK("type: hash"), `"from" is missing`},
	{withKeyK("type: hash, from: a/b/c"), "not a reference"},
	{withKeyK("type: hash, from: p, cost: 31"), "from 4 to 16"},
	{withKeyK("template: ''"), "the template is empty"},
	{withSecretFields("rotation: monthly"), `"rotation" must be a mapping`},
	{withRotation("schedule: '@daily', every: 1d"), "not both"},
	{withRotation("every: 90"), "not an interval"},
	{withRotation("every: 3M"), "not an interval"},
	{withRotation("keep: 0"), `"keep" must be`},
	{withRotation("generation: -1"), `"generation" must be`},
	{withKeyK("type: account"), `"accounts" is missing`},
	{withKeyK("type: account, accounts: a"), `"accounts" must be a list`},
	{withKeyK("type: account, accounts: [a]"), "the two accounts that take turns"},
	{withKeyK("type: account, accounts: [a, b, c]"), "the two accounts that take turns"},
	{withKeyK("type: account, accounts: [a, a]"), `the account "a" is listed twice`},
	{withKeyK("type: account, accounts: [a, '']"), "an account is a name"},
	{withKeyK("type: account, accounts: [a, b], rotate: false"), `"rotate" does not belong to type account`},
	{withKeyK("accounts: [a, b]"), "it is a field of account"},
	{withRotation("overlap: true"), "not an interval"},
	{withRotation("overlpa: 1h, maxOverlap: 1d"), `(did you mean "overlap"?)`},
	{withRotation("target: None"), `"target" must be the word none, or a mapping with one of "postgres"`},
	{withRotation("target: false"), "must be the word none"},
	{withRotation("target: null"), "must be the word none"},
	{withRotation("verifyEvery: 0"), "the word never, or an interval"},
	{withRotation("verifyEvery: daily"), "the word never, or an interval"},
	{withRotation("window: 02:00-05:00"), `"window" must be a mapping with fields such as "from"`},
	{withWindow("from: '02:00'"), `"to" is missing`},
	{withWindow("from: 2, to: '05:00'"), `"from" must be a time on a 24-hour clock`},
	{withWindow("from: '24:00', to: '05:00'"), "24-hour clock"},
	{withWindow("from: '02:00', to: '24:01'"), "24-hour clock"},
	{withWindow("from: '02:00', to: '5:00 PM'"), "24-hour clock"},
	{withWindow("from: '02:00', to: '05:00', days: []"), "would never open"},
	{withWindow("from: '02:00', to: '05:00', days: sat"), `"days" must be a list`},
	{withWindow("from: '02:00', to: '05:00', days: [Saturday]"), `(did you mean "sat"?)`},
	{withWindow("from: '02:00', to: '05:00', days: [mon-fri]"), "list each one"},
	{"pauseUntil: 06/01/2027", "a date such as 2027-01-06"},
	{"pauseUntil: true", "a date such as"},
	{withRotation("target: {}"), `one of "postgres", "mysql", "valkey", "mongodb", "rabbitmq", "http" and "exec"`},
	{withRotation("target: {cassandra: {password: hunter2}}"), `unknown field "cassandra"`},
	{withRotation("target: {mariadb: {password: hunter2}}"), `(did you mean "mysql"?)`},
	{withRotation("target: {redis: {password: hunter2}}"), `(did you mean "valkey"?)`},
	{withRotation("target: {mysql: {host: db, passwordKey: p}}"), `"user" is missing`},
	{withRotation("target: {valkey: {host: db, passwordKey: p}}"), `(did you mean "hosts"?)`},
	{withValkey("hosts: []"), "list the primary and every replica"},
	{withValkey("hosts: db"), `"hosts" must be a list`},
	{withValkey("sslmode: prefer"), "choose from verify-full, verify-ca, require, disable"},
	{withValkey("userKey: user"), `unknown field "userKey"`},
	{withExec("command: set --password hunter2", ""), "a list of words"},
	{withExec("command: []", ""), "a list of words"},
	{withExec("env: {A=hunter2}", ""), "a variable is a name"},
	{withExec("env: [A]", ""), `"env" must be a mapping`},
	{withExec("", "refusedStatus: [0]"), "from 1 to 255"},
	{withExec("", "refusedStatus: []"), "such as [77]"},
}

// meaningMistakes are those that only Load finds.
var meaningMistakes = []mistake{
	{"namespace: a\n---\nnamespace: b", `:3:12: namespace is "b" here and "a" at <stdin>:1:12`},
	{"owner: a\n---\nowner: b", "one spec has one owner"},
	{withKeys("{key: k}") + "---\n" + withKeys("{key: k}"), ":4:9: s: the Secret is declared twice"},
	{withSecretFields("type: opaque"), `(did you mean "Opaque"?)`},
	{withSecretFields("type: tls"), `(did you mean "kubernetes.io/tls"?)`},
	{withSecretFields("type: uuid"), "is a type of key"},
	{withSecretFields("type: kubernetes.io/ssh-auth"), `needs the key "ssh-privatekey"`},
	{withSecretFields("type: kubernetes.io/basic-auth"), `"username" or "password"`},
	{withKeys("{key: tls.key, type: external}") + "  type: kubernetes.io/tls", `needs the key "tls.crt"`},
	{withKeys("{key: .dockerconfigjson}") + "  type: kubernetes.io/dockerconfigjson", "needs a JSON object"},
	{withKeys("{key: .dockercfg, value: hunter2}") + "  type: kubernetes.io/dockercfg", "needs a JSON object"},
	{withSecretFields("labels: {'a b': c}"), "not a valid name for a label"},
	{withSecretFields("labels: {a: b, a: c}"), `"a" is given twice`},
	{withSecretFields("annotations: {SecretSeed.dev/rotate: x}"), "reserved"},
	{withKeyK("value: !hunter2 x"), "YAML tag"},
	{withKeyK("value: !!binary aHVudGVyMg=="), "YAML tag"},
	{withKeyK("length: 2"), "at least 3"},
	{withKeyK("length: 3, special: true"), "at least 4"},
	{withKeyK("symbols: '!', special: false"), "remove one of them"},
	{withKeyK("alphabet: abc, special: true"), "replaces the whole policy"},
	{withKeyK("alphabet: a-z0-9"), "has no ranges"},
	{withKeyK("alphabet: aaa"), "two different characters"},
	{withKeyK(`prefix: "a\n"`), "no control characters"},
	{withKeyK("type: bytes, encoding: hex, padding: false"), "has no padding"},
	{withKeyK("irreplaceable: true, rotate: true"), "never rotates"},
	{withKeyK("movedFrom: s/k"), "names the key itself"},
	{withKeyK("movedFrom: Old/k"), "not a valid name for a Secret"},
	{withKeyK("type: privateKey, algorithm: rsa, size: 1024"), "from 2048 to 8192"},
	{withKeyK("type: privateKey, algorithm: rsa, size: 2049"), "multiple of 8"},
	{withKeyK("type: privateKey, algorithm: ecdsa, size: 512"), "one of 256, 384, 521"},
	{withKeyK("type: privateKey, size: 4096"), "has one size"},
	{withKeyK("type: privateKey, format: pkcs1"), "the format pkcs1 cannot hold an ed25519 key"},
	{withKeyK("type: privateKey, format: openssh, algorithm: x25519"), "cannot hold an x25519 key"},
	{withKeyK("type: publicKey, from: id, format: wireguard"), "cannot hold an rsa key"},
	{withKeyK("type: publicKey, from: p"), "a privateKey or external key, and s/p has type password"},
	{withKeys("{key: l, value: hunter2}, {key: k, type: previous, from: l}"), "a random, external or account key"},
	{withKeyK("type: hash, from: p, algorithm: argon2id, cost: 12"), `"cost" is for bcrypt`},
	{withKeyK("type: hash, from: id"), "bcrypt takes at most 72 bytes"},
	{withKeys("{key: password}, {key: k, template: '{{ .pasword }}'}"), `:2:46: s/k: s declares no key "pasword" (did you mean "password"?)`},
	{"- {name: gitea, data: [{key: p}]}\n" + withKeyK("type: hash, from: giteaa/p"), `no Secret "giteaa" (did you mean "gitea"?)`},
	{"- {name: gitea, data: [{key: p}]}\n" + withKeyK("type: hash, from: gitea"), `(did you mean "gitea/p"?)`},
	{withKeyK("type: previous, from: k"), "cycle: k -> k"},
	{withKeys("{key: a, template: '{{ .b }}'}, {key: b, template: '{{ .c }}'}, {key: c, template: '{{ .a }}'}"), ":2:10: s/a: keys derive from each other in a cycle: a -> b -> c -> a"},
	{withKeyK("type: hash, from: t/p") + "- {name: t, data: [{key: p}, {key: h, type: hash, from: s/p}]}", "s -> t -> s"},
	{withKeyK("template: '{{ range .p }}hunter2{{ end }}'"), "s/k: template: only text"},
	{withKeyK("template: '{{/* later */}}'"), "the template is empty"},
	{withRotation("schedule: '@daily', timeZone: Local"), "unknown time zone"},
	{withRotation("schedule: '@daily', timeZone: europe/berlin"), `(did you mean "Europe/Berlin"?)`},
	{withWindow("from: '02:00', to: '02:00'"), "for a whole day"},
	{"pauseUntil: 2027-02-30", "a date such as"},
	{"pauseUntil: 2027-01-06 08:00 CET", "a date such as"},
	{"pauseUntil: 2027-01-06\n---\npauseUntil: 2027-01-07", "one spec has one pauseUntil"},
	{withRotation("every: 0s"), "shortest interval is 1s"},
	{withRotation("every: 99999999999999999999d"), "longest interval"},
}

var warnings = []mistake{
	{"secrets: []", "the spec declares no Secret"},
	{withKeyK("length: 10"), "about 59 bits of entropy, under 64: use a length of 11"},
	{withKeyK("alphabet: '0123456789', length: 19"), "about 63 bits of entropy, under 64: use a length of 20"},
	{withKeyK("type: bytes, length: 7"), "about 56 bits"},
	{withWindow("from: '23:50', to: '00:19'"), "shorter than 30 minutes"},
	{withRotation("timeZone: UTC, window: {from: '02:00', to: '05:00'}"), `"window" has no effect`},
	{withRotation("verifyEvery: 1h, target: none"), `"verifyEvery" has no effect`},
	{withRotation("every: 59m59s"), "more often than once an hour"},
	{withRotation("schedule: '* * 1 * *'"), "more often than once an hour"},
	{withRotation("schedule: '0 0 */30 * *'"), "starts again each month"},
	{withRotation("every: 1h, timeZone: UTC"), "no effect"},
	{withKeys("{key: k, irreplaceable: true}, {key: x, type: external}") + "  rotation: {every: 90d}", "nothing will rotate"},
	{withKeyK("value: “hunter2”"), "curly quotes"},
	{withKeyK("value: hunter2\u00a0"), "an invisible character"},
	{withKeyK("value: 'a{{ .p }}'"), `use "template"`},
}

func checkMistakes(t *testing.T, mistakes []mistake, warning bool) {
	t.Helper()
	for _, c := range mistakes {
		spec, err := loadText(c.spec)
		got := problemsOf(spec, err)
		if len(got) != 1 || got[0].Warning != warning || (err == nil) != warning || !warning && got[0].Line == 0 ||
			!strings.Contains(got.Error(), c.want) || strings.Contains(fmt.Sprintf("%#v", got), "hunter2") {
			t.Errorf("%.300s\n got: %v\nwant: %s", c.spec, got, c.want)
		}
	}
}

func TestOneMistakeGivesOneErrorThatEchoesNoValue(t *testing.T) {
	checkMistakes(t, shapeMistakes, false)
	checkMistakes(t, meaningMistakes, false)
}

func TestADoubtfulSpecLoadsWithAWarning(t *testing.T) { checkMistakes(t, warnings, true) }
