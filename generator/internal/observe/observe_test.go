package observe

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

var noon = time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)

const (
	first, second, edited = "first-password", "second-password", "edited-password"

	withURL    = `[{name: db, data: [{key: password}, {key: url, template: "db://{{ .password }}"}]}]`
	withTarget = `[{name: db, rotation: {target: {postgres: {host: h, database: d, user: u, passwordKey: password}}},
		data: [{key: password}, {key: url, template: "db://{{ .password }}"}]}]`
)

// stored is a Secret and its companion before they are observed.
type stored struct {
	values    state.Values
	seq       int64
	companion *state.Companion
}

func published() *stored {
	s := &stored{values: state.Values{"password": state.TextValue(first)}, seq: 1, companion: state.NewCompanion("db", 0, state.ByCreation, noon)}
	s.companion.Add("password", s.values["password"], state.SavedRecord{KeyRecord: state.KeyRecord{Origin: state.Generated}})
	return s
}

func (s *stored) set(key, text string) { s.values[key] = state.TextValue(text) }

func (s *stored) commit() {
	next := state.Version{Cause: state.ByRotation, Bundle: state.Bundle{Values: state.Values{"password": state.TextValue(second)}}}
	s.companion.Commit(state.Change{Version: next}, noon)
}

func (s *stored) rotate() { s.commit(); s.set("password", second); s.seq = s.companion.Seq }

func (s *stored) observe(t *testing.T, text string) *Observation {
	t.Helper()
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	scope := NewScope(spec)
	scope.Maker = value.NewMaker()
	pair := &store.Pair{
		Name: "db", Secret: &kube.Secret{Name: "db", Values: s.values}, Companion: s.companion, CompanionObject: &kube.Secret{},
		Record: &state.Record{Seq: s.seq, Keys: map[string]state.KeyRecord{"password": {Origin: state.Generated}}},
	}
	o, err := scope.Subject(spec.Secrets[0], plan.Request{}).Observe(t.Context(), pair, noon)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestWhereAValueIsDecidesWhatIsPublished(t *testing.T) {
	edit := func(s *stored) { s.set("password", edited) }
	both := plan.Places{Published: true, Recorded: true, Saved: true}
	differs := plan.Places{Published: true, Recorded: true, Saved: true, Differs: true}
	for name, c := range map[string]struct {
		spec    string
		arrange func(*stored)
		want    plan.Places
		// password is the value to publish, and inURL the one that the URL is to have.
		password, inURL string
	}{
		"settled":      {withURL, func(*stored) {}, both, first, first},
		"deleted":      {withURL, func(s *stored) { delete(s.values, "password") }, plan.Places{Recorded: true, Saved: true}, first, first},
		"no companion": {withURL, func(s *stored) { s.companion = nil }, plan.Places{Published: true, Recorded: true}, first, first},
		"a commit": {
			withURL, (*stored).commit, plan.Places{Published: true, Recorded: true, Saved: true, Differs: true, Ahead: true, InNewest: true}, second, second,
		},
		"a hand edit":                       {withURL, edit, differs, edited, edited},
		"a hand edit that the target lacks": {withTarget, edit, differs, edited, first},
		"an old manifest": {
			withURL, func(s *stored) { s.rotate(); s.set("password", first) }, plan.Places{Recorded: true, Saved: true, Revived: true}, second, second,
		},
	} {
		s := published()
		c.arrange(s)
		o := s.observe(t, c.spec)
		password, url := o.Desired.Values["password"].Reveal(), o.Desired.Values["url"].Reveal()
		if got := o.Facts.Key("password").Places; got != c.want || password != c.password || url != "db://"+c.inURL {
			t.Errorf("%s: got %+v, %s and %s", name, got, password, url)
		}
	}
}

func TestAKeyThatContainsAnotherIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*stored)
		want    []plan.Embedded
	}{
		"only a template": {func(*stored) {}, nil},
		"a hand-made URL": {func(s *stored) { s.set("dsn", "db://"+first) }, []plan.Embedded{{Key: "password", In: "dsn"}}},
		"escaped":         {func(s *stored) { s.set("dsn", "db://first%2Dpassword") }, []plan.Embedded{{Key: "password", In: "dsn"}}},
		"left behind":     {func(s *stored) { s.set("dsn", "db://"+first); s.rotate() }, []plan.Embedded{{Key: "password", In: "dsn", Old: true}}},
		"a near miss":     {func(s *stored) { s.set("dsn", "db://"+first[1:]) }, nil},
	} {
		s := published()
		c.arrange(s)
		if got := s.observe(t, strings.Replace(withURL, "data:", "rotation: {every: 90d}, data:", 1)).Facts.Embedded; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
