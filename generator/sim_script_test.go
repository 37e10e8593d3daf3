package generator

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Shorthands for tests that tell one story. Each takes the text of a spec.

const pgTarget = "target: {postgres: {host: db, database: app, user: app, passwordKey: password}}"

func (w *world) apply(spec string) *simRun { return w.must("apply", applying(loadSpec(spec))) }

// rotate forces the keys that it names.
func (w *world) rotate(spec, name string, keys ...string) {
	w.must("rotate", calling((*Generator).Rotate, loadSpec(spec), RotateOptions{Name: name, Keys: keys, Force: len(keys) > 0}))
}

// rotateAnyway leaves behind whatever has the old value.
func (w *world) rotateAnyway(spec, name string) {
	w.must("rotate", calling((*Generator).Rotate, loadSpec(spec), RotateOptions{Name: name, Force: true}))
}

func (w *world) set(spec, name, key, value string) {
	w.must("set", setting(spec, name, key, value))
}

func pruning(spec string) command {
	return calling((*Generator).Prune, loadSpec(spec), PruneOptions{Yes: true, Force: true})
}

func rollingBack(spec, name string, to int) command {
	return calling((*Generator).Rollback, loadSpec(spec), RollbackOptions{Name: name, To: to})
}

// backup returns a command that restores it.
func (w *world) backup(spec string) func(overwrite bool) command { return w.backupOf(loadSpec(spec)) }

func (w *world) backupOf(spec *specs.Spec) func(overwrite bool) command {
	var manifests []corev1.Secret
	w.must("backup", func(ctx context.Context, g *Generator) (r *report.Pass, err error) {
		manifests, r, err = g.Backup(ctx, spec)
		return r, err
	})
	return func(overwrite bool) command {
		return func(ctx context.Context, g *Generator) (*report.Pass, error) {
			return g.Restore(ctx, manifests, RestoreOptions{Overwrite: overwrite})
		}
	}
}

// write is a person setting a key, and creating the Secret if need be.
func (w *world) write(name, key, value string) {
	if w.store.secrets[name] == nil {
		w.store.put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	w.store.edit(name, func(s *corev1.Secret) { s.Data[key] = []byte(value) })
}

func (w *world) expect(name, key, want string) {
	w.t.Helper()
	if got := w.store.value(name, key); got != want {
		w.failf("%s/%s is %q, want %q", name, key, got, want)
	}
}

// says checks that the run's report has such an entry.
func (r *simRun) says(action report.Action, why string) {
	r.world.t.Helper()
	for _, secret := range r.report.Secrets {
		for _, e := range secret.Entries {
			if e.Action == action && strings.Contains(e.Why, why) {
				return
			}
		}
	}
	r.world.failf("no %s entry says %q in %s", action, why, fmt.Sprint(r.report.Secrets))
}

// blocks checks that a command is refused, and writes nothing.
func (w *world) blocks(do command, why string) {
	w.t.Helper()
	before := w.store.revision
	w.do("a refused command", do).says(report.Blocked, why)
	if w.store.revision != before {
		w.failf("it was refused, and still wrote")
	}
}
