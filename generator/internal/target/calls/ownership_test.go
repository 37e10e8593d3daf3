package calls

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

func TestWhoseAccountsAndDatabaseTheyAre(t *testing.T) {
	type accounts = map[string]string
	type trait func(*ownership)
	var (
		made     trait = func(o *ownership) { o.record.Made = time.Unix(1, 0) }
		adopting trait = func(o *ownership) { o.spec.Adopt = true }
		reading  trait = func(o *ownership) { o.spec.Access = specs.AccessRead }
		early    trait = func(o *ownership) { o.ownerMade = false }
		rebuilt  trait = func(o *ownership) { o.rebuilt = true }
		allowNew trait = func(o *ownership) { o.allowNew = true }
		logsIn   trait = func(o *ownership) { o.logsIn = func() (bool, error) { return true, nil } }
	)
	heldBy := func(found accounts, marks ...string) target.Survey {
		return target.Survey{Accounts: found, DatabaseExists: true, DatabaseMarks: marks}
	}
	ours, theirs := accounts{"app_a": "ours", "app_b": "ours"}, accounts{"app_a": "theirs", "app_b": "theirs"}
	for _, c := range []struct {
		name   string
		traits []trait
		found  target.Survey
		// want is the mark, or a part of the error.
		want string
	}{
		{"nothing yet", nil, target.Survey{}, "ours"},
		{"killed before the database", nil, target.Survey{Accounts: ours}, "ours"},
		{"all in place", []trait{made}, heldBy(ours, "ours"), "ours"},
		{"a stranger's account, whatever logs in", []trait{logsIn, allowNew}, target.Survey{Accounts: accounts{"app_b": ""}}, "did not make it"},
		{"one of two was replaced", []trait{made, logsIn}, heldBy(accounts{"app_a": "ours", "app_b": "theirs"}, "ours"), "did not make it"},
		{"a mark that was overwritten", []trait{made, logsIn}, heldBy(accounts{"app_a": "", "app_b": "ours"}, "ours"), "put ours back"},
		{"another cluster's", []trait{allowNew}, heldBy(theirs, "theirs"), "another cluster"},
		{"a lost mark, and the password", []trait{rebuilt, logsIn}, heldBy(theirs, "theirs"), "theirs"},
		{"a stranger's database", []trait{allowNew}, heldBy(nil, ""), "no login of this spec owns it"},
		{"a database that was given away", []trait{made}, heldBy(ours, ""), "no login of this spec owns it"},
		{"a database with no owner", nil, heldBy(nil), "no login of this spec owns it"},
		{"the same, after its accounts went missing", []trait{made}, heldBy(nil), "ours"},
		{"the same, after only the companion did", []trait{rebuilt}, heldBy(nil), "no login of this spec owns it"},
		{"a database that changes hands", nil, heldBy(nil, "sibling"), "ours"},
		{"a lost database", []trait{made}, target.Survey{Accounts: ours}, "would hide"},
		{"a lost database and companion", []trait{rebuilt}, target.Survey{}, "would hide"},
		{"a lost database, given up", []trait{made, allowNew}, target.Survey{Accounts: ours}, "ours"},
		{"adopting with the password", []trait{adopting, logsIn}, heldBy(accounts{"app": ""}, ""), "ours"},
		{"adopting without", []trait{adopting}, heldBy(accounts{"app": ""}, ""), "does not log in"},
		{"adopting nobody", []trait{adopting, logsIn}, heldBy(nil, ""), "no account"},
		{"adopting no database", []trait{adopting, logsIn}, target.Survey{Accounts: accounts{"app": ""}}, "no database"},
		{"adopting beside a stranger", []trait{adopting, logsIn}, heldBy(accounts{"app": "", "app_b": ""}, ""), "did not make it"},
		{"adopting another cluster's", []trait{adopting, logsIn}, heldBy(accounts{"app": "theirs"}, "theirs"), "another cluster"},
		{"adopting a guest", []trait{adopting, logsIn}, target.Survey{Accounts: accounts{"app": ""}, DatabaseExists: true, Guest: true}, "no owner's rights"},
		{"an adopted login under a new name", []trait{adopting, logsIn, func(o *ownership) { o.renamed = true }}, heldBy(accounts{"app": "theirs"}, "theirs"), "theirs"},
		{"a new address with no data", []trait{made, allowNew, func(o *ownership) { o.moving = true }}, target.Survey{}, "bring the data there first"},
		{"a database whose owner has left the spec", []trait{made}, heldBy(ours, "former"), "hands the database over"},
		{"a reader", []trait{reading}, heldBy(nil, "sibling"), "ours"},
		{"a reader before its owner", []trait{reading, early}, heldBy(nil, "sibling"), "set up first"},
		{"a reader of a stranger's database", []trait{reading}, heldBy(nil, ""), "no rights to it were given"},
	} {
		o := ownership{
			secret: "app", record: &state.Login{Mark: "ours", Database: "shop"}, ownerMade: true,
			spec:       &specs.Provision{User: "app", Access: specs.AccessOwner, Logins: []*specs.Secret{{Name: "app"}}},
			logsIn:     func() (bool, error) { return false, nil },
			isSiblings: func(marks []string) (bool, error) { return slices.Contains(marks, "sibling"), nil },
		}
		for _, has := range c.traits {
			has(&o)
		}
		if mark, err := o.judge(c.found); err == nil && mark != c.want || err != nil && (!strings.Contains(c.want, " ") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q and %v, want %q", c.name, mark, err, c.want)
		}
	}
}
