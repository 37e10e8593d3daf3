package generator

import (
	"slices"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

func TestAMoveFindsTheValueOrBlocks(t *testing.T) {
	for spec, blocked := range map[string]string{
		`[{name: vault, data: [{key: k2, movedFrom: key}, {key: new, movedFrom: k2}]}]`:                            "",
		`[{name: vault, data: [{key: new, movedFrom: b/k2}]}, {name: b, data: [{key: k2, movedFrom: vault/key}]}]`: "",
		`[{name: vault, data: [{key: new, movedFrom: vault/kye}]}]`:                                                `"vault/key"`,
		`[{name: other, data: [{key: new, movedFrom: vualt/key}]}]`:                                                `"vault/key"`,
		`[{name: other, data: [{key: key, movedFrom: vault}]}]`:                                                    `"vault/key"`,
		`[{name: other, data: [{key: key, movedFrom: vault/something}]}]`:                                          `"vault/key"`,
		`[{name: vault, data: [{key: new, movedFrom: something}]}]`:                                                `"vault/key"`,
	} {
		inWorld(t, func(w *world) {
			w.apply(`[{name: vault, data: [{key: key}]}]`)
			if blocked != "" {
				w.blocks(applying(loadSpec(spec)), blocked)
				return
			}
			want := w.store.value("vault", "key")
			w.apply(spec)
			w.expect("vault", "new", want)
		})
	}
}

func TestAMoveCannotShedIrreplaceable(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(`[{name: a, data: [{key: k, irreplaceable: true}]}]`)
		w.blocks(applying(loadSpec(`[{name: b, data: [{key: k, movedFrom: a/k}]}]`)), "add `irreplaceable: true`")
		w.apply(`[{name: b, data: [{key: k, irreplaceable: true, movedFrom: a/k}]}]`)
		w.expect("b", "k", w.store.value("a", "k"))
	})
}

func TestOnANewClusterAMovedKeyIsMadeAndThenLeftAlone(t *testing.T) {
	const spec = `[{name: a, data: [{key: x, irreplaceable: true, movedFrom: gone/k}, {key: y, movedFrom: z}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec).says(report.Created, "missing, and so is gone/k")
		if r := w.apply(spec); !slices.Equal(r.requests, []string{"GET list"}) {
			w.failf("the second run made the requests %v", r.requests)
		}
	})
}

func TestAMoveTakesTheValueThatALiteralHasJustDisplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(`[{name: a, data: [{key: k}]}]`)
		want := w.store.value("a", "k")
		w.apply(`[{name: a, data: [{key: k, value: unused}]}]`)
		w.apply(`[{name: a, data: [{key: k, value: unused}]}, {name: b, data: [{key: k, movedFrom: a/k}]}]`)
		w.expect("b", "k", want)
	})
}

func TestRenamingBackDoesNotPassOffAStaleValue(t *testing.T) {
	const there, back = `[{name: b, data: [{key: k, movedFrom: a/k}]}]`, `[{name: a, data: [{key: k, movedFrom: b/k}]}]`
	for _, pruned := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.apply(`[{name: a, data: [{key: k}]}]`)
			w.apply(there)
			w.blocks(calling((*Generator).Rotate, loadSpec(there), RotateOptions{Name: "b"}), "a/k contains the value of b/k")
			w.rotateAnyway(there, "b")
			if pruned {
				w.must("prune", pruning(there))
				w.blocks(applying(loadSpec(back)), "secretseed get b k | secretseed set -f SPEC a k")
			} else {
				w.apply(back).says(report.Kept, "has not taken the other value of b/k")
			}
			w.set(back, "a", "k", w.store.value("b", "k"))
			w.apply(back)
			w.rotateAnyway(back, "a")
			if r := w.apply(back); r.report.Secrets[0].Entries != nil {
				w.failf("once settled, it still says %v", r.report.Secrets[0].Entries)
			}
		})
	}
}

func TestAMoveWaitsForAnEditThatTheTargetHasNotLearnt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(`[{name: old, rotation: {` + pgTarget + `}, data: [{key: password}]}]`)
		w.write("old", "password", "typed")
		w.blocks(applying(loadSpec(`[{name: db, rotation: {`+pgTarget+`}, data: [{key: password, movedFrom: old/password}]}]`)), "edited by hand")
	})
}

func TestThePreviousValueAndARollbackReachAcrossARename(t *testing.T) {
	const before = `[{name: a, data: [{key: k}, {key: old, type: previous, from: k}]}]`
	const after = `[{name: a, data: [{key: k2, movedFrom: k}, {key: old, type: previous, from: k2}]}]`
	inWorld(t, func(w *world) {
		w.apply(before)
		first := w.store.value("a", "k")
		w.rotate(before, "a")
		w.apply(after)
		w.must("prune", pruning(after))
		w.expect("a", "old", first)
		w.must("rollback", rollingBack(after, "a", 1))
		w.expect("a", "k2", first)
	})
}

func TestPruneWaitsForTheRenameOfASecretsOnlyKey(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(`[{name: a, data: [{key: p}]}]`)
		w.blocks(pruning(`[{name: a, data: [{key: q, movedFrom: p}]}]`), "`apply` first")
	})
}

// The former name keeps its value for good, and ESO would write that over the last copy of the real one.
func TestALostKeyDoesNotGoBackToTheValueOfItsFormerName(t *testing.T) {
	const before, after = "secrets: [{name: a, data: [{key: k}]}]", "secrets: [{name: b, data: [{key: k, movedFrom: a/k}]}]"
	for _, wholeNamespace := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.apply(before)
			restoring := w.backup(before)
			w.apply(after)
			w.must("prune", pruning(after))
			w.rotate(after, "b")
			newest := w.store.value("b", "k")
			delete(w.store.secrets, state.CompanionName("b"))
			if wholeNamespace {
				consumer := w.addConsumer("copy", "b", "k")
				w.downstream.sync(consumer)
				clear(w.store.secrets)
				w.must("restore", restoring(false))
			}
			delete(w.store.secrets, "b")
			w.do("apply", applying(loadSpec(after))).says(report.Blocked, "may have changed since")
			if wholeNamespace {
				w.must("restore", calling((*Generator).RestoreFromConsumers, loadSpec(after), RestoreFromConsumersOptions{}))
			} else {
				w.set(after, "b", "k", newest)
			}
			w.apply(after)
			w.expect("b", "k", newest)
		})
	}
}

func TestAllowNewGivesUpALostKeyThatWasMoved(t *testing.T) {
	const before, after = `[{name: a, data: [{key: k}]}]`, `[{name: b, data: [{key: k, movedFrom: a/k}]}]`
	for _, rotated := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.apply(before)
			w.apply(after)
			first := w.store.value("b", "k")
			if rotated {
				w.must("prune", pruning(after))
				w.rotate(after, "b")
			}
			w.downstream.sync(w.addConsumer("copy", "b", "k"))
			delete(w.store.secrets, "b")
			delete(w.store.secrets, state.CompanionName("b"))
			w.do("apply", applying(loadSpec(after))).says(report.Blocked, "`apply --allow-new b`")
			w.must("apply", calling((*Generator).Apply, loadSpec(after), ApplyOptions{AllowNew: []string{"b"}})).says(report.Created, "missing")
			w.apply(after)
			if now := w.store.value("b", "k"); now == "" || now == first {
				w.failf("it has no new value")
			}
		})
	}
}

// A new value would be of no use, and the old name almost surely has the right one.
func TestALostIrreplaceableKeyThatWasMovedIsNotMadeAnew(t *testing.T) {
	const after = `[{name: b, data: [{key: k, irreplaceable: true, movedFrom: a/k}]}]`
	inWorld(t, func(w *world) {
		w.apply(`[{name: a, data: [{key: k, irreplaceable: true}]}]`)
		w.apply(after)
		w.downstream.sync(w.addConsumer("copy", "b", "k"))
		delete(w.store.secrets, "b")
		delete(w.store.secrets, state.CompanionName("b"))
		allowing := calling((*Generator).Apply, loadSpec(after), ApplyOptions{AllowNew: []string{"b"}})
		w.do("apply", allowing).says(report.Blocked, "secretseed get a k | secretseed set -f SPEC b k")
		w.set(after, "b", "k", w.store.value("a", "k"))
		w.apply(after)
	})
}
