package state

import (
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// The files under testdata are what releases have stored, by format. They never change: a new field gets a new file.
func fixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

const fixtureName = "secretseed-7bdc25d1694ef984"

var recordFixtures = []string{"v1/record.json", "v1/record-with-sources.json", "v3/record.json"}

// companionFixtures has, for each index, the values that are stored beside it.
var companionFixtures = map[string]Values{
	"v1/index.json": texts("current.master", "m", "current.password", "three", "pending.password", "five",
		"previous.password", "two", "v1.password", "one", "v4.password", "four"),
	"v2/index.json":     texts("current.user", "b", "current.password", "two", "v1.user", "a", "v1.password", "one"),
	"v2/pending.json":   texts("current.password", "one", "pending.password", "two"),
	"v3/copies.json":    texts("current.password", "two", "v1.password", "one"),
	"v3/successor.json": texts("current.tls.crt", "one", "next.tls.crt", "two"),
	"v3/login.json":     texts("current.password", "one"),
	"v3/index.json":     texts("current.password", "the second password", "v1.password", "the first password", "undeclared.note", "theirs", "undeclared.url", "pg://db"),
}

// fixtureData has that index beside the values of format 1's fixture.
func fixtureData(index string) Values {
	return companionFixtures["v1/index.json"].With(texts(indexKey, index))
}

// upgradeOnly matches what writing the newest format changes: the version, the retired
// values, and `unseen`, a mark that chose between two wordings of a report.
var upgradeOnly = regexp.MustCompile(`"version":[12],|,"retired":\[[^\]]*\]|,"unseen":true`)

// sameApartFromUpgrade compares a fixture with what was written back.
func sameApartFromUpgrade(fixture, written string) bool {
	if strings.HasPrefix(fixture, `{"version":3,`) {
		return fixture == written
	}
	rest, newest := strings.CutPrefix(written, `{"version":3,`)
	return newest && upgradeOnly.ReplaceAllString(fixture, "") == "{"+upgradeOnly.ReplaceAllString(rest, "")
}

// openRecord fails unless all of the fixture is written back.
func openRecord(t *testing.T, name string) *Record {
	t.Helper()
	text := fixture(t, name)
	r, err := ParseRecord(text)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := r.Encode(); !sameApartFromUpgrade(text, again) {
		t.Errorf("wrote %s, %v; want %s", again, err, text)
	}
	return r
}

// openCompanion fails unless all of the fixture is written back.
func openCompanion(t *testing.T, name string) *Companion {
	t.Helper()
	data := companionFixtures[name].With(texts(indexKey, fixture(t, name)))
	c, err := ParseCompanion(fixtureName, data, "")
	if err != nil {
		t.Fatal(err)
	}
	again, _, err := c.Encode()
	if err != nil || !sameApartFromUpgrade(fixture(t, name), again[indexKey].Reveal()) || !maps.EqualFunc(again.With(data.Only([]string{indexKey})), data, Value.Equal) {
		t.Errorf("wrote %v with the index %s, %v", again.Keys(), again[indexKey].Reveal(), err)
	}
	return c
}

func TestARecordOfFormat1OpensWhole(t *testing.T) {
	r := openRecord(t, "v1/record.json")
	if r.Seq != 4 || r.Generation != 2 || r.Request != RequestID("1") || !r.Keys["master"].Irreplaceable || r.Keys["username"].Origin != Literal {
		t.Errorf("read %+v", r)
	}
	if derived := openRecord(t, "v1/record-with-sources.json"); derived.Sources["db"] != 2 {
		t.Errorf("read %+v", derived)
	}
}

func TestACompanionOfFormat1OpensWhole(t *testing.T) {
	c := openCompanion(t, "v1/index.json")
	var passwords []string
	for _, values := range []Values{c.Earlier(1).Values, c.Previous.Values, c.Current.Values, c.Earlier(4).Values, c.Pending.Values} {
		passwords = append(passwords, values["password"].Reveal())
	}
	if got := strings.Join(passwords, " "); got != "one two three four five" {
		t.Errorf("the passwords are %s", got)
	}
}

func TestACompanionOfFormat2OpensWhole(t *testing.T) {
	c := openCompanion(t, "v2/index.json")
	if o := c.Overlap; !o.Old.Values.Holds(texts("user", "a", "password", "one")) || o.MinLength != Duration(time.Minute) || len(o.Copies) != 1 || c.Keys["user"].InUse != 2 {
		t.Errorf("read %+v", o)
	}
	if p := openCompanion(t, "v2/pending.json").Pending; !p.Values.Holds(texts("password", "two")) || p.Overlap.MinLength != Duration(10*time.Minute) || !p.Undoing {
		t.Errorf("read %+v", p)
	}
}

func TestAnOlderCompanionKnowsItsRetiredValues(t *testing.T) {
	c := openCompanion(t, "v1/index.json")
	for password, want := range map[string]bool{"one": true, "two": true, "three": false, "four": false, "five": false} {
		if c.Retired.Has("db", "password", TextValue(password)) != want {
			t.Errorf("%s: want retired to be %t", password, want)
		}
	}
}

func TestFormat3OpensWhole(t *testing.T) {
	first := TextValue("the first password")
	c := openCompanion(t, "v3/index.json")
	if !c.Retired.Has("db", "password", first) || c.Undeclared.Values["note"].Reveal() != "theirs" || c.Keys["password"].AdminOf != "app" {
		t.Errorf("read %+v", c)
	}
	if l := openCompanion(t, "v3/login.json").Login; l.Mark != "secretseed_0123456789abcdef" || !l.IsMade() || l.Database != "shop" {
		t.Errorf("read %+v", l)
	}
	if r := openRecord(t, "v3/record.json"); r.Keys["dsn"].From != "main/host" {
		t.Errorf("read %+v", r)
	}
	r, err := ParseRoster(texts(rosterKey, fixture(t, "v3/roster.json")))
	if err != nil || !r.Restored || r.Of("db") != Seen || r.Of("app") != Lost || r.Of("new") != NeverSeen || !r.Retired("db").Has("db", "password", first) {
		t.Fatalf("read %+v, %v", r, err)
	}
	if again, err := r.Encode(); again[rosterKey].Reveal() != fixture(t, "v3/roster.json") {
		t.Errorf("wrote %s, %v", again[rosterKey].Reveal(), err)
	}
}

func TestEveryStoredFieldIsInAFixture(t *testing.T) {
	used := map[string]bool{}
	for _, name := range recordFixtures {
		noteFields(reflect.ValueOf(openRecord(t, name)), used)
	}
	for name := range companionFixtures {
		noteFields(reflect.ValueOf(openCompanion(t, name)), used)
	}
	for _, field := range slices.Sorted(maps.Keys(used)) {
		if !used[field] {
			t.Errorf("no file under testdata has %s: add one that does", field)
		}
	}
}

// noteFields records, for each field that v would store, whether it has been seen with a value.
func noteFields(v reflect.Value, used map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		noteFields(v.Elem(), used)
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			noteFields(item, used)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if name := v.Type().Name() + "." + field.Name; field.IsExported() && field.Tag.Get("json") != "-" {
				used[name] = used[name] || !value.IsZero()
				noteFields(value, used)
			}
		}
	default:
	}
}
