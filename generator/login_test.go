package generator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// withLogin runs test on each kind of server, with a login that is in place.
func withLogin(t *testing.T, test func(*logins)) {
	t.Helper()
	for _, kind := range []specs.TargetKind{specs.KindPostgres, specs.KindMySQL} {
		t.Run(string(kind), func(t *testing.T) {
			inWorld(t, func(w *world) {
				l := newLogins(w, kind, false)
				w.must("apply", applying(l.spec()))
				test(l)
			})
		})
	}
}

func TestRotatingAPrunedLoginUnlocksIt(t *testing.T) {
	withLogin(t, func(l *logins) {
		l.undeclare()
		l.start("prune", pruningLogins(l.spec()))
		for len(l.server.barred) == 0 {
			l.settle(l.waiting()[0], served)
		}
		l.killAll()
		time.Sleep(2 * time.Minute)

		l.edit = nil
		if l.must("rotate", l.rotating()); !l.accounts.accepts(l.published()) {
			l.failf("the new password does not log in")
		}
	})
}

func TestRepairSurveysTheServerOnlyBeforeItProvisions(t *testing.T) {
	withLogin(t, func(l *logins) {
		l.server.passwords[l.published().user], l.server.requests = []string{"changed by hand"}, nil
		l.must("verify --repair", l.repairing())
		if want := []string{"survey", "login", "connect to provision", "login", "connect to set", "login"}; !slices.Equal(l.server.requests, want) {
			l.failf("the server was sent %q, want %q", l.server.requests, want)
		}
	})
}

// The proof that accounts are ours is a login, and too many that are refused would lock another cluster out.
func TestRevocationBacksOffFromAnotherClustersAccounts(t *testing.T) {
	withLogin(t, func(l *logins) {
		l.must("rotate", l.rotating())
		time.Sleep(2 * specs.DefaultOverlap)
		l.start("revoke", calling((*Generator).Revoke, l.spec(), RevokeOptions{Name: "db"}))
		for l.store.companion("db").Overlap.Revocation == nil {
			l.settle(l.waiting()[0], served)
		}
		for name, role := range l.server.roles {
			role.maker, role.mark, l.server.passwords[name] = nil, "secretseed_0123456789abcdef", []string{"theirs"}
		}
		l.server.refusals = 0
		l.finish()
		for range 10 {
			l.do("apply", applying(l.spec()))
		}
		if l.server.refusals != 3 {
			l.failf("%d logins were refused, and runs should back off after the third", l.server.refusals)
		}
	})
}

// A workload's stamp from before the loss must not pass for that of a later change.
func TestRestartsFollowARotationAfterEverythingWasLost(t *testing.T) {
	for way, bringBack := range map[string]func(l *logins, backup command){
		"from a backup": func(l *logins, backup command) { l.do("restore", backup) },
		"from copies":   func(*logins, command) {},
	} {
		// The earlier stamp must be able to meet each of the later changes.
		for rotations := range 4 {
			t.Run(fmt.Sprintf("%s after %d", way, rotations), func(t *testing.T) {
				withLogin(t, func(l *logins) {
					rotate := func(times int) {
						for range times {
							l.must("rotate", l.rotating())
							l.settleDown("db", l.checkHolders)
						}
					}
					l.addApps("username", "password")
					backup := l.backupOf(l.spec())(false)
					rotate(rotations)
					l.loseSecret()
					time.Sleep(time.Until(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))) // A Seq this high must still be read.
					bringBack(l, backup)
					l.restoreFromCopies()
					l.settleDown("db", l.checkHolders)
					rotate(3)
				})
			})
		}
	}
}

// Either account may be in use, so there is no idle one to give the new password to.
func TestRotationWaitsForALostAccountName(t *testing.T) {
	inWorld(t, func(w *world) {
		l := newLogins(w, specs.KindPostgres, false)
		w.must("apply", applying(l.spec()))
		l.addApps("username", "password")
		var backup command
		for range 2 {
			backup = l.backupOf(l.spec())(false)
			w.must("rotate", l.rotating())
			l.settleDown("db", l.checkHolders)
		}
		held := l.published()
		l.loseSecret()
		w.do("restore", backup)
		w.do("set", l.setting(held.password))
		w.do("rotate", l.rotating()).says(report.Blocked, "either account may be in use")
		if !l.accounts.accepts(held) {
			l.failf("the pods' password was ended")
		}
	})
}

// A second password that the companion does not know of could not be set again.
func TestRepairLeavesAPasswordThatWorksAlone(t *testing.T) {
	withLogin(t, func(l *logins) {
		old := l.published()
		l.must("rotate", l.rotating())
		delete(l.store.secrets, state.CompanionName("db"))
		l.must("apply", applying(l.spec()))
		l.start("verify --repair", l.repairing())
		for l.waiting()[0].what != "login for db" {
			l.settle(l.waiting()[0], served)
		}
		l.settle(l.waiting()[0], replyLost)
		if l.finish(); !l.accounts.accepts(old) {
			l.failf("the old password was ended during its overlap")
		}
	})
}

const webInPlaceOfDB = "{name: web, login: {server: main, database: shop, user: db}, data: [{key: password, movedFrom: db/password}]}"

// renamedLogin is the spec with another Secret in place of db.
func (l *logins) renamedLogin(secret string) *specs.Spec {
	return loadSpec(withoutLogins(l.text) + "- " + secret + "\n")
}

func pruningUnforced(spec *specs.Spec) command {
	return calling((*Generator).Prune, spec, PruneOptions{Yes: true})
}

func TestAPrunedLoginComesBackUnderANewName(t *testing.T) {
	withLogin(t, func(l *logins) {
		had := l.published()
		l.undeclare()
		l.must("prune", pruningUnforced(l.spec()))
		renamed := l.renamedLogin(webInPlaceOfDB)
		l.must("apply", applying(renamed)).says(report.Restored, "which `prune` had locked")
		if l.must("prune", pruningUnforced(renamed)); l.publishedIn("web") != had || !l.accounts.accepts(had) {
			l.failf("the renamed login has other values, or does not log in")
		}
	})
}

// The old name still has the first password, and the record that its login was pruned.
func TestALostLoginDoesNotGoBackToThePasswordOfItsFormerName(t *testing.T) {
	withLogin(t, func(l *logins) {
		renamed := l.renamedLogin(webInPlaceOfDB)
		l.must("prune", pruningUnforced(loadSpec(withoutLogins(l.text))))
		l.must("apply", applying(renamed))
		l.must("rotate", calling((*Generator).Rotate, renamed, RotateOptions{Name: "web"}))
		l.must("revoke", calling((*Generator).Revoke, renamed, RevokeOptions{Name: "web", Force: true}))
		delete(l.store.secrets, "web")
		delete(l.store.secrets, state.CompanionName("web"))
		if l.do("apply", applying(renamed)); l.store.secrets["web"] != nil {
			l.failf("a revoked password was published")
		}
	})
}

func TestPruneFindsALoginsServerUnderANewName(t *testing.T) {
	withLogin(t, func(l *logins) {
		had := l.published()
		if l.must("prune", pruningUnforced(loadSpec(strings.Replace(withoutLogins(l.text), "name: main", "name: first", 1)))); l.accounts.accepts(had) {
			l.failf("a pruned login still logs in")
		}
	})
}

func TestPruneWaitsForALoginWhoseCompanionIsLost(t *testing.T) {
	withLogin(t, func(l *logins) {
		had := l.published()
		l.undeclare()
		delete(l.store.secrets, state.CompanionName("db"))
		for range 2 {
			l.do("prune", pruningUnforced(l.spec())).says(report.Blocked, "accounts would stay open")
			l.do("apply", applying(l.spec()))
		}
		l.edit = nil
		l.must("apply", applying(l.spec()))
		l.undeclare()
		if l.must("prune", pruningUnforced(l.spec())); l.accounts.accepts(had) {
			l.failf("a pruned login still logs in")
		}
	})
}

func TestPruneLeavesOpenTheAccountsThatAreNoLongerALogins(t *testing.T) {
	for _, plain := range []string{"{name: db, data: [{key: password}], rotation: {target: none}}", "{name: web, data: [{key: password, movedFrom: db/password}]}"} {
		withLogin(t, func(l *logins) {
			had, spec := l.published(), l.renamedLogin(plain)
			l.must("apply", applying(spec))
			if l.undeclare(); spec.Secret("db") != nil {
				spec = l.spec()
			}
			r := l.must("prune", pruningUnforced(spec))
			if !l.accounts.accepts(had) {
				l.failf("the accounts were locked after %s", plain)
			}
			r.says(report.Kept, "are not locked")
		})
	}
}
