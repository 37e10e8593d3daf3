package specs

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func loadText(text string) (*Spec, error) {
	return Load(LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}

func mustLoad(t testing.TB, text string) *Spec {
	t.Helper()
	spec, err := loadText(text)
	if err != nil {
		t.Fatalf("%s\ndoes not load:\n%v", text, err)
	}
	return spec
}

// problemsOf returns the errors and the warnings of a load.
func problemsOf(spec *Spec, err error) Problems {
	if err == nil {
		return spec.Warnings
	}
	problems, _ := errors.AsType[Problems](err)
	return problems
}

// withKeys is a spec of the one Secret "s".
func withKeys(keys string) string { return "- name: s\n  data: [" + keys + "]\n" }

var byMeaning = cmp.Options{
	cmpopts.IgnoreTypes(Position{}), cmpopts.IgnoreUnexported(Spec{}),
	cmp.AllowUnexported(Template{}, expression{}, Window{}), cmp.Transformer("name", (*time.Location).String), cmp.Transformer("text", func(s Schedule) string { return s.text }),
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheHomelabListLoadsAsItIs(t *testing.T) {
	spec, err := Load(LoadOptions{Paths: []string{"testdata/homelab.yaml"}})
	if err != nil {
		t.Fatal(err)
	}
	if len(spec.Secrets) != 6 || len(spec.Warnings) != 0 || spec.Namespace != "global-secrets" || spec.Owner != "default" {
		t.Fatalf("got %+v", spec)
	}
	want := &Secret{
		Name: "gitea.admin", Export: true, Position: Position{"testdata/homelab.yaml", 1, 3},
		Keys: []*Key{{Name: "password", Type: TypePassword, Length: 32, Symbols: "-_.", Rotate: true, Position: Position{"testdata/homelab.yaml", 3, 7}}},
	}
	if diff := cmp.Diff(want, spec.Secret("gitea.admin")); diff != "" {
		t.Error(diff)
	}
}

func TestLooseYAMLIsReadAsItWasMeant(t *testing.T) {
	spec, err := Load(LoadOptions{Paths: []string{"testdata/loose.yaml"}})
	if err != nil {
		t.Fatal(err)
	}
	want := []*Key{
		{Name: "password", Type: TypePassword, Length: 48, Symbols: "-_.", Rotate: true},
		{Name: "recovery-password", Type: TypePassword, Length: 48, Symbols: "-_.", Rotate: true},
		{Name: "pin", Type: TypePassword, Length: 10, Rotate: true},
		{Name: "agent", Type: TypeLiteral, Value: "007"},
		{Name: "schema", Type: TypeLiteral, Value: "1.10"},
		{Name: "country", Type: TypeLiteral, Value: "no"},
	}
	if diff := cmp.Diff(want, spec.Secret("wiki.admin").Keys, byMeaning); diff != "" {
		t.Error(diff)
	}
	if len(spec.Warnings) != 1 || spec.Warnings[0].Key != "pin" || !spec.Warnings[0].Warning {
		t.Errorf("warnings: %v", spec.Warnings)
	}
}

func TestEveryProblemIsReportedAtOnceWithItsLine(t *testing.T) {
	for file, want := range map[string][]string{
		"mistakes.yaml": {
			`:1:9: photos.db_password: "photos.db_password" is not a valid name`,
			`:4:7: photos.db_password/password: unknown field "sepcial" (did you mean "special"?)`,
			`:8:15: wiki.admin/password: "length" must be`,
			`:9:3: wiki.admin: "data" is given twice (first on line 6)`,
			`:13:12: mail.relay/smtp password: "smtp password" is not a valid name`,
			`:15:7: mail.relay/token: the key is declared twice (first on line 14)`,
			`:17:13: mail.relay/cookie: unknown type "byte" (did you mean "bytes"?)`,
			`:18:9: mail.relay: the Secret is declared twice (first at testdata/mistakes.yaml:11:3)`,
		},
		"schedules.yaml": {
			`:1:38: never: schedule "0 0 30 2 *": it never fires`,
			`:2:44: prefix-only: schedule "TZ=UTC": a zone goes in the field "timeZone"`,
			`:3:52: meant-every-90-days: schedule "0 0 */90 * *": the step in "*/90" is longer`,
			`:4:65: no-such-zone: unknown time zone "Europe/Berln" (did you mean "Europe/Berlin"?)`,
		},
	} {
		spec, err := Load(LoadOptions{Paths: []string{"testdata/" + file}})
		if spec != nil || len(problemsOf(spec, err)) != len(want) {
			t.Fatalf("%s: got %v", file, err)
		}
		for i, line := range strings.Split(err.Error(), "\n") {
			if !strings.HasPrefix(line, "testdata/"+file+want[i]) {
				t.Errorf("got  %s\nwant %s", line, want[i])
			}
		}
	}
}

func TestTheExamplesLoadTogetherAndNeedNoService(t *testing.T) {
	spec, err := Load(LoadOptions{Paths: []string{"examples"}})
	if err != nil {
		t.Fatal(err)
	}
	hasTarget := func(s *Secret) bool { return s.Rotation != nil && s.Rotation.Target != nil }
	if spec.Namespace != DefaultNamespace || len(spec.Secrets) == 0 || len(spec.Warnings) > 0 || slices.ContainsFunc(spec.Secrets, hasTarget) {
		t.Errorf("got %+v", spec)
	}
}

func TestOtherSpellingsOfASpecMeanTheSame(t *testing.T) {
	const clean = "secrets:\n- name: s\n  export: false\n  data:\n  - {key: p, length: 40, special: true}\n  - {key: v, value: '1.10'}\n"
	for name, text := range map[string]string{
		"the list alone":    strings.TrimPrefix(clean, "secrets:\n"),
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":            "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"several documents": "version: 1\n---\n---\nowner: default\nsecrets:\n---\n" + clean,
		"quoted and yes":    strings.NewReplacer("40", `"40"`, "true", "YES", "false", `"Off"`).Replace(clean),
		"empty metadata":    clean + "  labels:\n  annotations: {}\n  description:\n",
		"JSON":              "{\n\t\"$schema\": \"x\", \"version\": 1.0, \"secrets\": [\n\t\t" + `{"name":"s","export":false,"data":[{"key":"p","length":40.0,"special":true},{"key":"v","value":1.10}]}]}`,
	} {
		if diff := cmp.Diff(mustLoad(t, clean), mustLoad(t, text), byMeaning); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestFilesAreMergedAndFlagsOverrideThem(t *testing.T) {
	writeFiles(t, map[string]string{
		"a.yaml": "namespace: apps\nowner: team\nsecrets: [{name: a, data: [{key: h, type: hash, from: b/k}]}]",
		"b.json": `{"namespace": "apps", "secrets": [{"name": "b", "data": [{"key": "k"}]}]}`,
	})
	for want, options := range map[string]LoadOptions{
		"apps team [b a]":  {Paths: []string{"."}},
		"other me [b a s]": {Paths: []string{"a.yaml", "-", "b.json"}, Stdin: strings.NewReader(withKeys("{key: k}")), Namespace: "other", Owner: "me"},
	} {
		spec, err := Load(options)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(spec.Namespace, " ", spec.Owner, " ", namesOf(spec.Secrets, secretName)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUnusableInputIsAProblemToo(t *testing.T) {
	writeFiles(t, map[string]string{"a.yaml": withKeys("{key: k, type: hash, from: other/k}"), "empty.yaml": "# later", "ok.yaml": withKeys("{key: k}")})
	for want, options := range map[string]LoadOptions{
		"no spec is given": {},
		// The missing file may be the one that declares "other".
		"gone.yaml: cannot be read":      {Paths: []string{"a.yaml", "gone.yaml"}},
		"empty.yaml: the file is empty":  {Paths: []string{"ok.yaml", "empty.yaml"}},
		"<stdin>: the file is empty":     {Paths: []string{"ok.yaml", "-"}, Stdin: strings.NewReader("")},
		`"A_b" is not a valid namespace`: {Paths: []string{"ok.yaml"}, Namespace: "A_b"},
		`"a:b" is not a valid owner`:     {Paths: []string{"ok.yaml"}, Owner: "a:b"},
	} {
		spec, err := Load(options)
		if got := problemsOf(spec, err); err == nil || len(got) != 1 || !strings.HasPrefix(got.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnEmptyFileInAFolderIsAWarningUnlessThereIsNothingElse(t *testing.T) {
	writeFiles(t, map[string]string{"empty.yaml": "# later", "ok.yaml": withKeys("{key: k}")})
	spec, err := Load(LoadOptions{Paths: []string{"."}})
	if err != nil || len(spec.Warnings) != 1 || spec.Warnings[0].File != "empty.yaml" {
		t.Errorf("got %+v, %v", spec, err)
	}
	if err := os.Remove("ok.yaml"); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(LoadOptions{Paths: []string{"."}}); err == nil {
		t.Error("a folder of empty files loads")
	}
}

func TestProblemsComeInTheOrderOfFilesAndLines(t *testing.T) {
	writeFiles(t, map[string]string{
		"z.yaml": "- {name: z, data: [{key: h, type: hash, from: nope}]}\n- {name: y, data: [{key: k, length: 5}]}",
		"a.yaml": "- {name: A, data: [{key: k}]}",
	})
	var got []string
	for _, p := range problemsOf(Load(LoadOptions{Paths: []string{"z.yaml", "a.yaml"}})) {
		got = append(got, fmt.Sprint(p.File, p.Line, p.Warning))
	}
	if want := []string{"z.yaml1 false", "z.yaml2 true", "a.yaml1 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAProblemHasOneSafeLineAndFlatJSON(t *testing.T) {
	p := Problem{Position{"a\n.yaml", 14, 7}, "s\x1b[2J", "k\u202e", "too short", true}
	if got, want := p.String(), `a\n.yaml:14:7: warning: s\x1b[2J/k\u202e: too short`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	got, err := json.Marshal(Problem{Position{"f", 1, 2}, "s", "k", "m", true})
	if want := `{"file":"f","line":1,"column":2,"secret":"s","key":"k","message":"m","warning":true}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range corpus(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := loadText(text)
		problems := problemsOf(spec, err)
		if (err != nil) != slices.ContainsFunc(problems, func(p Problem) bool { return !p.Warning }) {
			t.Fatalf("error %v with problems %v", err, problems)
		}
		for _, p := range problems {
			if strings.ContainsAny(p.String(), "\n\r\x1b") {
				t.Fatalf("unsafe problem %q", p)
			}
		}
		if err == nil {
			checkUsable(t, spec)
		}
	})
}

// checkUsable checks what the rest of the program takes for granted.
func checkUsable(t *testing.T, spec *Spec) {
	t.Helper()
	made := map[Ref]bool{}
	for _, secret := range spec.Secrets {
		if len(secret.Keys) == 0 || !isSecretName(secret.Name) || spec.Secret(secret.Name) != secret {
			t.Fatalf("unusable Secret %+v", secret)
		}
		for _, key := range secret.Keys {
			ref := Ref{secret.Name, key.Name}
			early := slices.ContainsFunc(key.Inputs, func(input Ref) bool { return !made[input] })
			if early || made[ref] || key.Type.rules().read == nil || !isKeyName(key.Name) {
				t.Fatalf("unusable key %s: %+v", ref, key)
			}
			made[ref] = true
		}
		if r := secret.Rotation; r != nil && r.Target != nil && (len(r.Target.Verified) == 0 || r.Target.Kind == "") {
			t.Fatalf("unusable target %+v", r.Target)
		}
		if r := secret.Rotation; r != nil && (r.MaxOverlap != 0 && r.MaxOverlap < r.Overlap || r.Target != nil && r.Target.AccountKey != "" && r.Overlap == 0) {
			t.Fatalf("unusable overlap %+v", r)
		}
		checkAccessIsUsable(t, secret, made)
	}
}

func checkAccessIsUsable(t *testing.T, secret *Secret, made map[Ref]bool) {
	t.Helper()
	if p := secret.Provision(); p != nil && (p.Owner().Access != AccessOwner || !made[Ref{p.Logins[0].Name, LoginUserKey}] || !secret.Targets(LoginPasswordKey) || !secret.Target().HasAdmin) {
		t.Fatalf("unusable login %+v", p)
	}
	for _, reader := range secret.Readers {
		if checkNamespace(reader.Namespace) != nil || secret.Export && !secret.SaysExport {
			t.Fatalf("unusable reader %+v", reader)
		}
	}
}

// corpus returns every example and case, and each YAML block of the reference, by name.
func corpus(t testing.TB) map[string]string {
	t.Helper()
	texts := documentedExamples(t)
	for _, pattern := range []string{"testdata/*.yaml", "examples/*.yaml", "examples/*/*.yaml"} {
		files, err := filepath.Glob(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			texts[file] = readFile(t, file)
		}
	}
	return texts
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestALongSpecSaysEarlyWhereItsSecretsAre(t *testing.T) {
	var long strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&long, "- {name: s%d, data: [{key: k}]}\n", i)
	}
	for name, test := range map[string]struct{ text, flag, want string }{
		"by the spec":       {"namespace: a\nowner: b\nsecrets:\n" + long.String(), "", "a/b"},
		"by the flag":       {long.String(), "c", "c/default"},
		"no namespace yet":  {long.String(), "", ""},
		"short":             {"- {name: s, data: [{key: k}]}", "c", ""},
		"after one's error": {"- {name: s}\n" + long.String(), "c", ""},
	} {
		got := ""
		options := LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(test.text), Namespace: test.flag}
		options.Long = func(namespace, owner string) { got += namespace + "/" + owner }
		if _, _ = Load(options); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
