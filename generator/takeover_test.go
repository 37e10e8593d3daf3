package generator

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// targeting declares db with those keys, and a target that reads one.
func targeting(key, keys string) string {
	return fmt.Sprintf(`[{name: db, rotation: {target: {postgres: {host: db, database: app, user: app, passwordKey: %s}}}, data: [%s]}]`, key, keys)
}

const renamedSpec = `[{name: new, rotation: {` + pgTarget + `}, data: [{key: password, movedFrom: db/password}]}]`

func TestPruningAnEditLeavesTheServicesPasswordCurrent(t *testing.T) {
	both := targeting("password", "{key: password}, {key: other}")
	for _, rest := range []string{`[]`, `[{name: db, data: [{key: other}]}]`} {
		inWorld(t, func(w *world) {
			w.seedService(both)
			w.write("db", "password", "typed")
			w.apply(rest)
			w.must("prune", pruning(rest)).says(report.Saved, "before its target had it")
			w.apply(both)
			w.expect("db", "password", w.service.password)
			w.must("rollback", rollingBack(both, "db", 2))
			w.expect("db", "password", "typed")
		})
	}
}

func TestATargetTakesAnotherKeyOnlyWithTheServicesValue(t *testing.T) {
	const keys = "{key: old}, {key: password}"
	const web = `[{name: db, data: [` + keys + `], rotation: {target: {http: {set: {url: "https://h/{{ .KEY }}"}, verify: {url: "https://h/{{ .KEY }}"}}}}}]`
	for _, spec := range []string{targeting("KEY", keys), web} {
		before, after := strings.ReplaceAll(spec, "KEY", "old"), strings.ReplaceAll(spec, "KEY", "password")
		inWorld(t, func(w *world) {
			w.apply(before)
			w.service.password = w.store.value("db", "old")
			w.blocks(applying(loadSpec(after)), "secretseed get db old | secretseed set -f SPEC db password")
			w.do("set", setting(after, "db", "password", "typo")).says(report.Failed, "refused")
			w.must("abandon", calling((*Generator).Rotate, loadSpec(after), RotateOptions{Name: "db", Abandon: true}))
			w.blocks(applying(loadSpec(after)), "last had the value of db/old")
			w.set(after, "db", "password", w.service.password)
			w.rotateAnyway(after, "db")
			w.apply(after)
			w.expect("db", "password", w.service.password)
		})
	}
}

func TestARevertedRenameWaitsForTheUsersWord(t *testing.T) {
	for _, serviceRestored := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.seedService(dbSpec)
			w.apply(renamedSpec)
			w.rotateAnyway(renamedSpec, "new")
			if serviceRestored {
				w.service.password = w.store.value("db", "password")
			}
			w.blocks(applying(loadSpec(dbSpec)), "secretseed get new password | secretseed set -f SPEC db password")
			w.set(dbSpec, "db", "password", w.service.password)
			w.apply(dbSpec)
			w.rotateAnyway(dbSpec, "db")
			delete(w.store.secrets, state.CompanionName("db"))
			w.apply(dbSpec)
			w.apply(dbSpec)
			w.expect("db", "password", w.service.password)
		})
	}
}

func TestARevertedRenameWaitsForAPendingValue(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(dbSpec)
		w.apply(renamedSpec)
		w.do("rotate", calling((*Generator).Rotate, loadSpec(renamedSpec), RotateOptions{Name: "new", Force: true})).says(report.Failed, "stays pending")
		w.blocks(applying(loadSpec(dbSpec)), "the pending value of new/password")
	})
}

func TestACopyForAnotherServerIsNoRival(t *testing.T) {
	const prod = `{name: prod, rotation: {target: {postgres: {host: prod, database: app, user: app, passwordKey: password}}}, data: [{key: password}]}`
	const both = `[` + prod + `, {name: db, rotation: {` + pgTarget + `}, data: [{key: password, movedFrom: prod/password}]}]`
	inWorld(t, func(w *world) {
		w.apply(`[` + prod + `]`)
		w.seedService(both)
		w.rotate(both, "db")
		w.apply(`[` + prod + `]`)
	})
}

func TestNoOrderOfRenamesPassesOffAnotherPassword(t *testing.T) {
	homes := []struct{ spec, name, key string }{
		{dbSpec, "db", "password"},
		{renamedSpec, "new", "password"},
		{targeting("p2", "{key: p2, movedFrom: password}"), "db", "p2"},
		{`[{name: c, rotation: {` + pgTarget + `}, data: [{key: password, movedFrom: new/password}]}, {name: db, data: [{key: other}]}]`, "c", "password"},
		{`[{name: fresh, rotation: {` + pgTarget + `}, data: [{key: password}]}]`, "fresh", "password"},
	}
	rapid.Check(t, func(rt *rapid.T) {
		visits := rapid.SliceOfN(rapid.IntRange(0, 4*len(homes)-1), 1, 8).Draw(rt, "visits")
		inWorld(t, func(w *world) {
			w.seedService(dbSpec)
			for _, visit := range visits {
				home, rotates, prunes := homes[visit/4], visit&1 != 0, visit&2 != 0
				password := w.service.password
				if r := w.do("apply", applying(loadSpec(home.spec))); !r.succeeded() {
					w.set(home.spec, home.name, home.key, password)
					w.apply(home.spec)
				}
				w.expect(home.name, home.key, password)
				if rotates {
					w.rotateAnyway(home.spec, home.name)
				}
				if prunes {
					w.must("prune", pruning(home.spec))
				}
			}
		})
	})
}
