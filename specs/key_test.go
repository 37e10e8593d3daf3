package specs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// sources are keys for a derived key under test to read.
const sources = "{key: p}, {key: id, type: privateKey, algorithm: rsa}, {key: x, type: external}, "

var validKeys = map[string]Key{
	"":                                   {Type: TypePassword, DefaultSize: true, Length: 32, Rotate: true},
	"special: true, prefix: sk_":         {Type: TypePassword, DefaultSize: true, Length: 32, Rotate: true, Symbols: "-_.", Prefix: "sk_"},
	"symbols: '!#!%'":                    {Type: TypePassword, DefaultSize: true, Length: 32, Rotate: true, Symbols: "!#%"},
	"alphabet: 0123456789, length: 4096": {Type: TypePassword, Length: 4096, Rotate: true, Alphabet: "0123456789"},
	"rotate: false":                      {Type: TypePassword, SaysRotate: true, DefaultSize: true, Length: 32},
	"irreplaceable: true":                {Type: TypePassword, DefaultSize: true, Length: 32, Irreplaceable: true},
	"irreplaceable: false":               {Type: TypePassword, DefaultSize: true, Length: 32, Rotate: true, Replaceable: true},
	"type: uuid, movedFrom: old/id":      {Type: TypeUUID, Rotate: true, MovedFrom: &Ref{"old", "id"}},
	"type: uuid, movedFrom: was":         {Type: TypeUUID, Rotate: true, MovedFrom: &Ref{"s", "was"}},
	"type: bytes":                        {Type: TypeBytes, DefaultSize: true, Length: 32, Rotate: true, Encoding: "base64", Padding: true},
	"type: bytes, padding: no":           {Type: TypeBytes, DefaultSize: true, Length: 32, Rotate: true, Encoding: "base64"},
	"type: privateKey":                   {Type: TypePrivateKey, Rotate: true, Algorithm: "ed25519", Format: "pkcs8"},
	"type: privateKey, algorithm: rsa":   {Type: TypePrivateKey, DefaultSize: true, Rotate: true, Algorithm: "rsa", Size: 3072, Format: "pkcs8"},
	"type: privateKey, algorithm: ecdsa": {Type: TypePrivateKey, DefaultSize: true, Rotate: true, Algorithm: "ecdsa", Size: 256, Format: "pkcs8"},
	"type: privateKey, format: age":      {Type: TypePrivateKey, Rotate: true, Algorithm: "x25519", Format: "age"},
	"value: 0x1F":                        {Type: TypeLiteral, Value: "0x1F"},
	"value: 2026-01-01":                  {Type: TypeLiteral, Value: "2026-01-01"},
	"value: 'null'":                      {Type: TypeLiteral, Value: "null"},
	"value: !!str ~":                     {Type: TypeLiteral, Value: "~"},
	"value: ' a '":                       {Type: TypeLiteral, Value: " a "},
	"type: external, hint: ask":          {Type: TypeExternal, Hint: "ask"},
	"type: hash, from: p":                {Type: TypeHash, Algorithm: "bcrypt", Cost: 10, Inputs: []Ref{{"s", "p"}}},
	"type: publicKey, from: s/id":        {Type: TypePublicKey, Inputs: []Ref{{"s", "id"}}},
	"type: previous, from: x":            {Type: TypePrevious, Inputs: []Ref{{"s", "x"}}},

	"type: publicKey, from: x, format: age":     {Type: TypePublicKey, Format: "age", Inputs: []Ref{{"s", "x"}}},
	"type: hash, from: id, algorithm: argon2id": {Type: TypeHash, Algorithm: "argon2id", Inputs: []Ref{{"s", "id"}}},
}

func withKeyK(fields string) string { return withKeys(sources + "{key: k, " + fields + "}") }

func TestEveryDefaultOfAKeyIsFilledIn(t *testing.T) {
	for fields, want := range validKeys {
		spec := mustLoad(t, withKeyK(fields))
		want.Name = "k"
		if diff := cmp.Diff(&want, spec.Secret("s").Key("k"), byMeaning); diff != "" || len(spec.Warnings) > 0 {
			t.Errorf("%s: %s%v", fields, diff, spec.Warnings)
		}
	}
}

func TestSecretsAndKeysKeepTheirOrderButFollowWhatTheyRead(t *testing.T) {
	spec := mustLoad(t, `
- {name: a, data: [{key: k}]}
- name: b
  data:
    - {key: first}
    - {key: url, template: '{{ .hash }}{{ key "d/k" }}{{ key "a/k" }}{{ key "b/hash" }}{{ key "d/k" }}'}
    - {key: last}
    - {key: hash, type: hash, from: password}
    - {key: password}
- {name: c, data: [{key: k}]}
- {name: d, data: [{key: k}]}`)
	b := spec.Secret("b")
	got := fmt.Sprint(namesOf(spec.Secrets, secretName), namesOf(b.Keys, keyName), b.Sources, b.Key("url").Inputs)
	if want := "[a d b c] [first password hash url last] [d a] [b/hash d/k a/k]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnyOrderOfDeclarationLoadsIntoDependencyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		secrets := make([]string, 6)
		for s := range secrets {
			keys := []string{"{key: k0}"}
			for k := 1; k < 5; k++ {
				keys = append(keys, fmt.Sprintf(`{key: k%d, template: '{{ .k%d }}{{ key "s%d/k%[2]d" }}'}`, k, random.IntN(k), random.IntN(s+1)))
			}
			random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
			secrets[s] = fmt.Sprintf("- {name: s%d, data: [%s]}\n", s, strings.Join(keys, ", "))
		}
		random.Shuffle(len(secrets), func(i, j int) { secrets[i], secrets[j] = secrets[j], secrets[i] })
		checkUsable(t, mustLoad(t, strings.Join(secrets, "")))
	}
}

func TestABcryptSourceIsRefusedExactlyWhenItMustBeOver72Bytes(t *testing.T) {
	for fields, limit := range map[string]int{
		"length: %d":                                           72,
		"length: %d, prefix: sk_":                              69,
		"type: bytes, length: %d":                              54,
		"type: bytes, length: %d, encoding: hex":               36,
		"type: bytes, length: %d, encoding: base32":            45,
		"type: bytes, length: %d, padding: false, prefix: abc": 51,
		`template: '{{ printf "%%%ds" .x }}'`:                  72,
		`template: '{{ printf "%%.%ds%%%%" .id }}'`:            71,
		`template: '{{ .p | sha256 }}{{ printf "%%%ds" .x }}'`: 8,
		`template: '{{ printf "%%%ds" .x | b64enc }}'`:         54,
		`template: 'ab{{ printf "%%%ds" .x | json }}'`:         68,
	} {
		for _, n := range []int{limit, limit + 1} {
			text := withKeyK(fmt.Sprintf(fields, n)) + "- {name: t, data: [{key: h, type: hash, from: s/k}]}"
			_, err := loadText(text)
			if refused := err != nil && strings.Contains(err.Error(), "t/h: bcrypt takes at most 72 bytes"); refused != (n > limit) || !refused && err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}

func TestASecretKeepsItsMetadataAsTyped(t *testing.T) {
	got := mustLoad(t, `
- name: repo
  description: Read by Argo CD
  type: example.com/custom
  export: false
  labels: {argocd.argoproj.io/secret-type: repository, version: 1.10, flag: ""}
  annotations: {Example.com/Note: "a: b", reloader.stakater.com/match: true}
  rotation: {}
  data: [{key: k}]`).Secret("repo")
	want := &Secret{
		Name: "repo", Description: "Read by Argo CD", Type: "example.com/custom", Keys: slices.Clone(got.Keys),
		SaysExport: true, Withheld: withheldAsWritten,
		Labels:      map[string]string{"argocd.argoproj.io/secret-type": "repository", "version": "1.10", "flag": ""},
		Annotations: map[string]string{"Example.com/Note": "a: b", "reloader.stakater.com/match": "true"},
		Rotation:    &Rotation{VerifyEvery: defaultVerifyEvery, Keep: DefaultKeep},
	}
	if diff := cmp.Diff(want, got, byMeaning); diff != "" {
		t.Error(diff)
	}
}
