package generator

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

func TestDeclaringAKeyDoesNotSetOffAnOldRequest(t *testing.T) {
	const spec = `[{name: a, rotation: {every: 1d, generation: %d}, data: [{key: enc, irreplaceable: true}%s]}]`
	for _, generation := range []int{1, 2} {
		inWorld(t, func(w *world) {
			w.write("a", "password", "in use")
			w.apply(fmt.Sprintf(spec, 1, ""))
			if generation == 1 {
				w.store.edit("a", func(s *corev1.Secret) { s.Annotations[state.RotateAnnotation] = "now" })
			}
			w.apply(fmt.Sprintf(spec, generation, "")).says(report.Kept, "none of its keys rotates")
			time.Sleep(1000 * time.Hour)
			w.apply(fmt.Sprintf(spec, generation, ", {key: password}"))
			w.expect("a", "password", "in use")
		})
	}
}

func TestAPendingRotationSparesAKeyThatHasBecomeIrreplaceable(t *testing.T) {
	const spec = `[{name: db, rotation: {generation: %d, ` + pgTarget + `}, data: [{key: password}, {key: enc, %s}]}]`
	inWorld(t, func(w *world) {
		w.apply(fmt.Sprintf(spec, 0, "rotate: true"))
		w.do("apply", applying(loadSpec(fmt.Sprintf(spec, 1, "rotate: true")))).says(report.Failed, "refused")
		w.service.password = w.store.value("db", "password")
		time.Sleep(time.Hour)
		enc := w.store.value("db", "enc")
		w.do("apply", applying(loadSpec(fmt.Sprintf(spec, 1, "irreplaceable: true")))).says(report.Blocked, "has become irreplaceable")
		w.expect("db", "enc", enc)
	})
}

func TestAnIrreplaceableKeyCannotBecomeADerivedOne(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}, {key: token, type: external}, {key: enc, %s}]}]`
	for _, fields := range []string{"value: x", "type: previous, from: p", `template: "{{ .token }}"`} {
		inWorld(t, func(w *world) {
			w.apply(fmt.Sprintf(spec, "irreplaceable: true"))
			w.blocks(applying(loadSpec(fmt.Sprintf(spec, fields))), "irreplaceable")
		})
	}
}

func TestARollbackSparesAPrunedIrreplaceableKey(t *testing.T) {
	const both, one = `[{name: a, data: [{key: p}, {key: enc, irreplaceable: true}]}]`, `[{name: a, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(both)
		w.rotate(both, "a", "p", "enc")
		w.must("prune", pruning(one))
		w.blocks(rollingBack(one, "a", 1), "--force")
	})
}

func TestATypedSecretTakesItsKeysOneSetAtATime(t *testing.T) {
	const spec = `[{name: tls, type: kubernetes.io/tls, data: [{key: tls.crt, type: external}, {key: tls.key, type: external}]}]`
	inWorld(t, func(w *world) {
		w.apply(`[{name: from, data: [{key: wrong, type: privateKey, algorithm: ed25519}, {key: right, type: privateKey, algorithm: ed25519},
			{key: cert, type: certificate, from: right, dnsNames: [shop]}]}]`)
		w.set(spec, "tls", "tls.key", w.store.value("from", "wrong"))
		w.set(spec, "tls", "tls.key", w.store.value("from", "right"))
		w.apply(spec).says(report.Waiting, "cannot exist without tls.crt")
		w.expect("tls", "tls.key", "")
		w.set(spec, "tls", "tls.crt", w.store.value("from", "cert"))
		w.expect("tls", "tls.key", w.store.value("from", "right"))
	})
}

func TestTakingOutKeepSaysThatVersionsGo(t *testing.T) {
	const spec = `[{name: a, rotation: {every: 90d, keep: 10}, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		for range 7 {
			w.rotate(spec, "a")
		}
		w.apply(`[{name: a, data: [{key: p}]}]`).says(report.Updated, "4 of them, as `keep` is 3")
	})
}

func TestARotationNamesTheRandomKeysThatItLeaves(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}, {key: fixed, rotate: false}, {key: enc, irreplaceable: true}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		r := w.must("rotate", calling((*Generator).Rotate, loadSpec(spec), RotateOptions{Name: "a"}))
		r.says(report.Kept, "has `rotate: false`")
		r.says(report.Kept, "is irreplaceable")
	})
}

func TestAnOldCopyOfASecretDoesNotRepeatItsRequest(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		var copies []*corev1.Secret
		for _, request := range []string{"1", "2"} {
			w.store.edit("a", func(s *corev1.Secret) { s.Annotations[state.RotateAnnotation] = request })
			w.apply(spec).says(report.Rotated, "annotation")
			copies = append(copies, w.store.secrets["a"].DeepCopy())
		}
		want := w.store.value("a", "p")
		for _, old := range copies {
			w.store.edit("a", func(s *corev1.Secret) { s.Annotations, s.Data = old.Annotations, old.Data })
			w.apply(spec)
			w.expect("a", "p", want)
		}
	})
}

func TestAKeyThatCannotFollowHoldsBackItsSource(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}, {key: host, type: external}, {key: port, type: external}, {key: url, template: "%s"}]}]`
	waiting := fmt.Sprintf(spec, "{{ .p }}@{{ .host }}:{{ .port }}")
	inWorld(t, func(w *world) {
		w.apply(fmt.Sprintf(spec, "{{ .p }}@db"))
		w.apply(waiting).says(report.Waiting, "needs a/host, and keeps the value it had")
		w.set(waiting, "a", "host", "typo")
		w.set(waiting, "a", "host", "db")
		w.blocks(calling((*Generator).Rotate, loadSpec(waiting), RotateOptions{Name: "a"}), "cannot follow a change to p until a/port has a value")
		w.set(waiting, "a", "port", "1")
		w.rotate(waiting, "a")
		w.expect("a", "url", w.store.value("a", "p")+"@db:1")
	})
}

func TestLiftingIrreplaceableIsReportedOnce(t *testing.T) {
	const after = `[{name: a, data: [{key: enc, irreplaceable: false}]}]`
	inWorld(t, func(w *world) {
		w.apply(`[{name: a, data: [{key: enc, irreplaceable: true}]}]`)
		w.apply(after).says(report.Updated, "no longer irreplaceable")
		if entries := w.apply(after).report.Secrets[0].Entries; entries != nil {
			w.failf("the next run says %v", entries)
		}
	})
}

func TestThePreviousValueOfALiteralIsTheOneItDisplaced(t *testing.T) {
	const before = `[{name: a, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(before)
		w.rotate(before, "a")
		want := w.store.value("a", "p")
		w.apply(`[{name: a, data: [{key: p, value: fixed}]}]`)
		var got []byte
		w.must("get", func(ctx context.Context, g *Generator) (_ *report.Pass, err error) {
			_, got, err = g.Get(ctx, GetOptions{Name: "a", Key: "p", Previous: true})
			return &report.Pass{}, err
		})
		if string(got) != want {
			w.failf("got %q, want %q", got, want)
		}
	})
}

func TestARollbackSparesAPasswordThatHasLeftTheSpecWithItsTarget(t *testing.T) {
	const both, one = `[{name: db, rotation: {` + pgTarget + `}, data: [{key: password}, {key: other}]}]`, `[{name: db, data: [{key: other}]}]`
	inWorld(t, func(w *world) {
		w.seedService(both)
		w.rotate(both, "db")
		w.blocks(rollingBack(one, "db", 1), "`target: none`")
		w.must("prune", pruning(one))
		w.blocks(rollingBack(one, "db", 1), "`target: none`")
	})
}

func TestAnAdminsFirstPasswordOutlivesRotationsThatNoServiceLearns(t *testing.T) {
	const spec = `[{name: db, data: [{key: password}, {key: root, rotate: true}], rotation: {keep: 1,
		target: {postgres: {host: db, database: app, user: app, passwordKey: password, admin: {user: root, passwordFrom: root}}}}}]`
	inWorld(t, func(w *world) {
		w.seedService(spec)
		first := w.store.value("db", "root")
		for range 4 {
			w.rotate(spec, "db")
		}
		if !w.store.holds(first) || len(w.store.companion("db").History) != 2 {
			w.failf("the history has %d versions, and the first password: %t", len(w.store.companion("db").History), w.store.holds(first))
		}
	})
}

func TestADerivedKeyThatBecomesExternalKeepsItsValue(t *testing.T) {
	const spec = `[{name: db, rotation: {every: 90d}, data: [{key: password}, {key: url, %s}]}]`
	external, derived := fmt.Sprintf(spec, "type: external"), fmt.Sprintf(spec, `template: "pg://{{ .password }}@db"`)
	inWorld(t, func(w *world) {
		w.write("db", "password", "made-by-hand")
		w.write("db", "url", "pg://made-by-hand@db")
		w.apply(external)
		w.apply(derived)
		w.rotate(derived, "db")
		w.apply(external).says(report.Saved, "is no longer derived")
		w.expect("db", "url", "pg://"+w.store.value("db", "password")+"@db")
		w.blocks(rollingBack(external, "db", 2), "would get a value that does not")
	})
}

func TestAKeyThatContainsAPasswordIsWarnedOf(t *testing.T) {
	const spec = `[{name: db, %s data: [{key: password}%s]}]`
	inWorld(t, func(w *world) {
		expect := func(spec, want string) {
			if got := strings.Join(w.apply(spec).report.Warnings, "\n"); !strings.Contains(got, want) || strings.Contains(got, "db/url") != (want != "") {
				w.failf("the warnings are %q, want %q", got, want)
			}
		}
		w.write("db", "password", "made-by-hand")
		w.write("db", "url", "pg://made-by-hand@db")
		expect(fmt.Sprintf(spec, "", ""), "")
		scheduled := fmt.Sprintf(spec, "rotation: {every: 90d},", "")
		expect(scheduled, "db/url: contains the value of password")
		w.blocks(calling((*Generator).Rotate, loadSpec(scheduled), RotateOptions{Name: "db"}), "contains the value of password")
		w.rotateAnyway(scheduled, "db")
		expect(scheduled, "db/url: contains the old value of password")
		expect(fmt.Sprintf(spec, "rotation: {every: 90d},", `, {key: url, template: "pg://{{ .password }}@db"}`), "")
	})
}

func TestPuttingAValueRightRestartsOnlyPodsThatMayHaveStartedOnIt(t *testing.T) {
	const spec = `[{name: db, data: [{key: password}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		retired := w.store.value("db", "password")
		w.rotate(spec, "db")
		time.Sleep(30 * 24 * time.Hour)
		consumer := w.addConsumer("web", "db", "password")
		before := w.downstream.addApp("before", "restart", consumer)
		time.Sleep(time.Minute)
		w.write("db", "password", retired)
		time.Sleep(time.Minute)
		w.downstream.sync(consumer)
		meanwhile := w.downstream.addApp("meanwhile", "restart", consumer)
		time.Sleep(time.Minute)
		w.apply(spec).says(report.Restored, "was retired")
		time.Sleep(2 * time.Second)
		w.downstream.sync(consumer)
		w.apply(spec)
		if before.stamp != "" || meanwhile.stamp == "" {
			w.failf("the stamps are %q and %q", before.stamp, meanwhile.stamp)
		}
	})
}

// The search for traces lists the Secrets a second time.
func TestASecretThatLeftTheSpecMayBeDeletedDuringAPass(t *testing.T) {
	const spec = `[{name: lost, data: [{key: password}]}]`
	inWorld(t, func(w *world) {
		w.apply(`[{name: lost, data: [{key: password}]}, {name: left, data: [{key: password}]}]`)
		w.addConsumer("web", "lost", "password")
		delete(w.store.secrets, "lost")
		delete(w.store.secrets, state.CompanionName("lost"))
		r := w.start("rotate", calling((*Generator).Rotate, loadSpec(spec), RotateOptions{All: true}))
		w.settle(w.waiting()[0], served)
		delete(w.store.secrets, "left")
		if w.finish(); r.report == nil || len(r.report.Exposed) > 0 {
			w.failf("it ended with %v, and the report %+v", r.err, r.report)
		}
	})
}
