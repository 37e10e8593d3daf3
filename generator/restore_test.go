package generator

import (
	"fmt"
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// backedUpWorld has been seeded, rotated once and backed up.
type backedUpWorld struct {
	*world
	restoring func(overwrite bool) command
	values    map[string]string
}

var backedUpSpec = fmt.Sprintf(simSpec, 3, 0, "", simSecond)

func newBackedUpWorld(w *world) *backedUpWorld {
	b := &backedUpWorld{world: w}
	b.apply()
	b.rotate()
	b.restoring, b.values = w.backup(backedUpSpec), b.published()
	return b
}

func (b *backedUpWorld) apply()  { b.world.apply(backedUpSpec) }
func (b *backedUpWorld) rotate() { b.world.rotate(backedUpSpec, "db") }

func (b *backedUpWorld) published() map[string]string {
	values := map[string]string{}
	for name, secret := range b.store.secrets {
		for key, v := range secret.Data {
			if !state.IsCompanionName(name) {
				values[name+"/"+key] = string(v)
			}
		}
	}
	return values
}

func (b *backedUpWorld) loseCompanion() { delete(b.store.secrets, state.CompanionName("db")) }

var mishaps = map[string]struct {
	happen func(*backedUpWorld)
	// differs is true if the cluster then has values that the backup does not, and retired if it knows the backup's to be older.
	differs, retired bool
}{
	"nothing":                 {func(*backedUpWorld) {}, false, false},
	"an empty cluster, later": {func(b *backedUpWorld) { clear(b.store.secrets); time.Sleep(72 * time.Hour) }, false, false},
	"a deleted Secret":        {func(b *backedUpWorld) { delete(b.store.secrets, "db") }, false, false},
	"a deleted companion":     {(*backedUpWorld).loseCompanion, false, false},
	"a deleted key and companion": {func(b *backedUpWorld) {
		b.loseCompanion()
		b.store.edit("db", func(s *corev1.Secret) { delete(s.Data, "master") })
	}, false, false},
	"a cluster seeded anew":          {func(b *backedUpWorld) { clear(b.store.secrets); b.apply() }, true, false},
	"later rotations":                {func(b *backedUpWorld) { b.rotate(); b.rotate() }, true, true},
	"a rotation and no companion":    {func(b *backedUpWorld) { b.rotate(); b.loseCompanion() }, true, true},
	"a rotation and then a deletion": {func(b *backedUpWorld) { b.rotate(); delete(b.store.secrets, "db") }, true, true},
	"a hand edit":                    {func(b *backedUpWorld) { b.write("db", "second", "typed") }, true, false},
	"a hand edit of an irreplaceable key, applied": {func(b *backedUpWorld) {
		b.write("db", "master", "typed")
		b.apply()
	}, true, true},
}

func TestRestoreWithoutOverwriteChangesNoValue(t *testing.T) {
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				b := newBackedUpWorld(w)
				mishap.happen(b)
				want := b.values
				if mishap.differs {
					want = b.published()
				}
				if r := w.do("restore", b.restoring(false)); r.err != nil || r.report.Failed() != mishap.differs {
					w.failf("got %+v, %v", r.report, r.err)
				}
				b.apply()
				for key, v := range want {
					if b.published()[key] != v {
						w.failf("%s is not what it should be", key)
					}
				}
			})
		})
	}
}

func TestRestoreWithOverwriteLosesNothingWhereverItIsKilled(t *testing.T) {
	for name, mishap := range mishaps {
		if mishap.retired {
			continue
		}
		t.Run(name, func(t *testing.T) {
			for at, killed := 0, true; killed; at++ {
				inWorld(t, func(w *world) {
					b := newBackedUpWorld(w)
					mishap.happen(b)
					before := b.published()
					w.start("restore", b.restoring(true))
					killed = w.failAt(at, killedLate, func() {})
					w.finish()
					w.must("restore", b.restoring(true))
					b.checkRestored(before)
				})
			}
		})
	}
}

func TestOnlyARollbackBringsBackARetiredValueOfABackup(t *testing.T) {
	for name, mishap := range mishaps {
		if !mishap.retired {
			continue
		}
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				b := newBackedUpWorld(w)
				mishap.happen(b)
				before := b.published()
				if w.do("restore", b.restoring(true)).says(report.Blocked, "only `rollback` goes back"); !maps.Equal(b.published(), before) {
					w.failf("the restore changed a value")
				}
				b.apply()
				w.do("restore", b.restoring(true)).says(report.Blocked, "rollback -f SPEC db --to")
				to := w.store.companion("db").Holding(state.Values{"password": state.TextValue(b.values["db/password"]), "master": state.TextValue(b.values["db/master"])})
				w.must("rollback", calling((*Generator).Rollback, loadSpec(backedUpSpec), RollbackOptions{Name: "db", To: to.Number, Force: true}))
				w.expect("client", "dsn", b.values["client/dsn"])
			})
		})
	}
}

func (b *backedUpWorld) checkRestored(before map[string]string) {
	if r := b.must("restore", b.restoring(true)); r.report.Changes() {
		b.failf("a second restore did %+v", r.report)
	}
	if !maps.Equal(b.published(), b.values) {
		b.failf("the values are not the backup's")
	}
	if b.apply(); !maps.Equal(b.published(), b.values) {
		b.failf("the next apply changed a value")
	}
	for _, ref := range []specs.Ref{{Secret: "db", Key: "password"}, {Secret: "db", Key: "second"}, {Secret: "db", Key: "master"}, {Secret: "plain", Key: "password"}} {
		if v := before[ref.String()]; v != "" && v != b.values[ref.String()] && !b.store.inCompanion(ref.Secret, v) {
			b.failf("the displaced %s is not in history", ref)
		}
	}
}

func TestRestoreGivesARebuiltCompanionItsHistoryBack(t *testing.T) {
	const spec = `[{name: a, data: [{key: enc, irreplaceable: true}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		first := w.store.value("a", "enc")
		w.rotate(spec, "a", "enc")
		restoring, second := w.backup(spec), w.store.value("a", "enc")
		delete(w.store.secrets, state.CompanionName("a"))
		w.apply(spec)
		w.must("restore", restoring(false))
		if w.apply(spec); !w.store.inCompanion("a", first) {
			w.failf("the first key is not back in history")
		}
		w.expect("a", "enc", second)
	})
}

func TestRestoreDoesNotRepeatAGenerationThatTheClusterHasHandled(t *testing.T) {
	const spec = `[{name: a, rotation: {generation: %d}, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(fmt.Sprintf(spec, 1))
		restoring, want := w.backup(fmt.Sprintf(spec, 1)), w.store.value("a", "p")
		clear(w.store.secrets)
		w.apply(fmt.Sprintf(spec, 2))
		delete(w.store.secrets, state.CompanionName("a"))
		w.must("restore", restoring(true))
		w.apply(fmt.Sprintf(spec, 2))
		w.expect("a", "p", want)
	})
}

func TestARefusedRestoreCreatesNoPartOfASecret(t *testing.T) {
	const spec = `[{name: a, data: [{key: user, value: app}, {key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		restoring := w.backup(spec)
		clear(w.store.secrets)
		w.apply(spec)
		delete(w.store.secrets, "a")
		w.blocks(restoring(false), "differs")
	})
}

func TestRestoreLeavesAHandEditThatACommitIsAboutToOvertake(t *testing.T) {
	const spec = `[{name: a, rotation: {keep: 1}, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		r := w.start("rotate", calling((*Generator).Rotate, loadSpec(spec), RotateOptions{Name: "a"}))
		w.stallAt("PUT a")
		r.kill()
		restoring := w.backup(spec)
		w.write("a", "p", "typed")
		w.must("restore", restoring(false))
		if w.apply(spec); !w.store.holds("typed") {
			w.failf("the edit is gone")
		}
	})
}

// The request may be for a reader who has left.
func TestARestoreBringsBackOnlyARequestThatIsUnanswered(t *testing.T) {
	const spec = "secrets: [{name: a, rotation: {}, data: [{key: k}]}]"
	for _, answered := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.apply(spec)
			w.store.edit("a", func(s *corev1.Secret) { s.Annotations[state.RotateAnnotation] = "now" })
			if answered {
				w.apply(spec)
			}
			restoring, saved := w.backup(spec), w.store.value("a", "k")
			clear(w.store.secrets)
			w.must("restore", restoring(false))
			if w.apply(spec); (w.store.value("a", "k") == saved) != answered {
				w.failf("with the request answered: %t, the restored value is kept: %t", answered, !answered)
			}
		})
	}
}
