package generator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// readersOracle does what people do to a cluster with readers, and holds the runs to these promises:
//
//   - access: only the spec gives it, and the shared store serves no Secret that has readers.
//   - pods: short of prune, a pod keeps its copy, the keys of that, and the access behind it.
//   - last copy: no copy gives up a value that was lost.
//   - former reader: a Secret with a rotation ends up with values that no former reader could read.
//   - settling: a further pass writes nothing, and each reader has the current values.
type readersOracle struct {
	*world
	*cluster
	spec *specs.Spec
	// seen has, by value, the namespaces that could read it.
	seen map[string]map[string]bool
	// lost has the values that were current when our namespace was deleted, and are now only in copies.
	lost map[string]bool
	// whole has the Secrets that a pass has found with all their values since then.
	whole map[string]bool
	// had has the values that each Secret has had.
	had map[string][]string
	// pruned has those of the Secrets that were pruned, and revived those that a new Secret has got since.
	pruned, revived map[string]bool
	// started has the pods that prune has not cut off, and holding those that a rotation may wait for.
	started map[address]podStart
	holding []address
}

// podStart is the copy that a pod started with, and the Secret that this was made from.
type podStart struct{ copy, secret string }

func newReadersOracle(w *world) *readersOracle {
	o := &readersOracle{
		world: w, cluster: w.addCluster(), seen: map[string]map[string]bool{}, had: map[string][]string{}, started: map[address]podStart{},
		lost: map[string]bool{}, whole: map[string]bool{}, pruned: map[string]bool{}, revived: map[string]bool{},
	}
	o.onWrite = o.sawWrite
	w.store.onWrite = o.sawSecret
	return o
}

func (o *readersOracle) declare(text string) {
	o.logf("the spec is %s", text)
	o.spec, o.holding = loadSpec(text), o.all(pods)
}

func (o *readersOracle) sync() {
	o.logf("ESO syncs")
	o.cluster.sync()
	o.look()
}

func (o *readersOracle) deleteSecret(name string) {
	o.logf("%s is deleted", name)
	delete(o.store.secrets, name)
}

// loseNamespace deletes ours, and installs the chart again.
func (o *readersOracle) loseNamespace() {
	o.logf("the namespace is deleted")
	current := map[string]bool{}
	for _, secret := range o.spec.Secrets {
		for _, key := range secret.Keys {
			v := o.saved(secret.Name, key.Name)
			if v == "" && key.MovedFrom != nil {
				v = o.saved(key.MovedFrom.Secret, key.Name)
			} else if key.MovedFrom != nil {
				// Once it is restored, nothing says that the heir was seeded anew.
				maps.DeleteFunc(o.lost, func(old string, _ bool) bool { return slices.Contains(o.had[key.MovedFrom.Secret], old) })
			}
			// A copy that has just gone over to another Secret no longer leads to this one.
			isTrace := func(e *api.ExternalSecret) bool {
				source, _ := sourceOf(e.Spec)
				return e.SyncedThisSpec() || e.Parent() != "" && source == secret.Name
			}
			if current[v] = true; o.inACopy(v, isTrace) {
				o.lost[v] = true
			}
		}
	}
	// Nothing says who could read a value that has been replaced, should a backup or a stale copy bring it back.
	maps.DeleteFunc(o.seen, func(v string, _ map[string]bool) bool { return !current[v] && !o.lost[v] })
	clear(o.store.secrets)
	clear(o.whole)
	o.holding = o.all(pods)
	maps.DeleteFunc(o.objects, func(at address, _ *simObject) bool { return at.namespace == simNamespace })
	o.installChart()
}

func (o *readersOracle) saved(name, key string) string {
	return o.store.value(state.CompanionName(name), "current."+key)
}

// pruning is about to be run. It gives up the Secrets that have left the spec, except a lost one that is being renamed.
func (o *readersOracle) pruning() command {
	for name, values := range o.had {
		if o.spec.Secret(name) == nil && (o.store.companion(name) != nil || len(o.spec.Heirs(name)) == 0) {
			for _, v := range values {
				o.pruned[v] = true
			}
		}
	}
	return calling((*Generator).Prune, o.spec, PruneOptions{Yes: true})
}

func (o *readersOracle) addOwnConsumer(namespace, secret string) {
	o.logf("%s reads %s with an ExternalSecret of its own", namespace, secret)
	if at := (address{externalSecrets, namespace, "own-" + secret}); o.objects[at] == nil {
		o.create(at, fmt.Sprintf(`{"spec": {"secretStoreRef": {"kind": "ClusterSecretStore", "name": "store-%s"}, "dataFrom": [{"extract": {"key": %q}}]}}`, namespace, secret))
	}
}

// startPod gives a pod the whole copy of a consumer, if that has synced.
func (o *readersOracle) startPod(consumer address) {
	e := o.consumer(consumer)
	if !e.Healthy() {
		return
	}
	secret, _ := sourceOf(e.Spec)
	at := address{pods, consumer.namespace, fmt.Sprint("pod-", o.revision)}
	o.logf("%s/%s starts with %s, a copy of %s", at.namespace, at.name, e.CopyName(), secret)
	o.create(at, fmt.Sprintf(`{"spec": {"containers": [{"envFrom": [{"secretRef": {"name": %q}}]}]}, "status": {"phase": "Running"}}`, e.CopyName()))
	o.started[at], o.holding = podStart{e.CopyName(), secret}, append(o.holding, at)
}

func (o *readersOracle) endPod(at address) {
	o.logf("%s ends", at.name)
	delete(o.objects, at)
	o.release(at)
}

func (o *readersOracle) release(pod address) {
	delete(o.started, pod)
	o.holding = slices.DeleteFunc(o.holding, func(at address) bool { return at == pod })
}

func (o *readersOracle) inACopy(v string, counts func(*api.ExternalSecret) bool) bool {
	return slices.ContainsFunc(o.all(externalSecrets), func(at address) bool {
		e := o.consumer(at)
		return counts(e) && hasValue(&corev1.Secret{Data: o.copied(at.namespace, e.CopyName())}, v)
	})
}

// look follows every change.
func (o *readersOracle) look() {
	for _, namespace := range readingNamespaces {
		for _, name := range o.readable(namespace) {
			for _, key := range simKeys {
				v := o.store.value(name, key)
				if o.seen[v] == nil {
					o.seen[v] = map[string]bool{}
				}
				o.seen[v][namespace] = true
			}
		}
	}
	for v := range o.lost {
		if o.store.holds(v) {
			delete(o.lost, v)
		} else if !o.inACopy(v, func(*api.ExternalSecret) bool { return true }) {
			o.failf("last copy: a value that was lost is now in no copy")
		}
	}
}

// sawSecret excuses the values of a pruned Secret that a companion or a backup brings back. Nothing says who could read those.
func (o *readersOracle) sawSecret(old, next *corev1.Secret) {
	for _, key := range simKeys {
		if v := valueOf(next, key); v != "" {
			o.had[next.Name] = append(o.had[next.Name], v)
			o.revived[v] = o.revived[v] || old == nil && o.pruned[v]
		}
	}
	o.look()
}

func (o *readersOracle) sawWrite(at address, old, next *simObject) {
	namespace := cmp.Or(next, old).Metadata.Labels[api.ReaderLabel]
	for _, name := range grantsOf(next) {
		if !slices.Contains(grantsOf(old), name) && name != "NONE" {
			o.checkGrant(namespace, name)
		}
	}
	for pod, with := range o.started {
		if pod.namespace != namespace {
			continue
		}
		if harm := o.harm(with, at, old, next); harm != "" && o.acting.verb == pruneVerb {
			o.release(pod)
		} else if harm != "" {
			o.failf("pods: %s loses %s", pod.name, harm)
		}
	}
	o.look()
}

// harm says what a write to one of a namespace's objects takes from a pod there.
func (o *readersOracle) harm(with podStart, at address, old, next *simObject) string {
	namespace := cmp.Or(next, old).Metadata.Labels[api.ReaderLabel]
	switch {
	case old == nil:
	case at.resource == roles:
		for _, name := range []string{with.secret, o.sourceOfCopy(namespace, with.copy)} {
			if slices.Contains(grantsOf(old), name) && !slices.Contains(grantsOf(next), name) {
				return "the access to " + name
			}
		}
	case at.resource != copiers:
		if next == nil && slices.Contains(grantsOf(o.objects[address{roles, simNamespace, "reader.store." + namespace}]), with.secret) {
			return "one of the " + at.resource
		}
	case childSpec(old).Copy.Name != with.copy:
	case next == nil:
		return "its copy"
	case childSpec(old).Data == nil && childSpec(next).Data != nil:
		return "a key"
	}
	return ""
}

func childSpec(copier *simObject) api.Spec {
	return decode[api.Spec](copier.Spec["externalSecretSpec"])
}

func (o *readersOracle) sourceOfCopy(namespace, name string) (secret string) {
	if at := (address{externalSecrets, namespace, "secretseed." + name}); o.objects[at] != nil {
		secret, _ = sourceOf(o.consumer(at).Spec)
	}
	return secret
}

// checkGrant is given no namespace for the shared store.
func (o *readersOracle) checkGrant(namespace, name string) {
	secret := o.spec.Secret(name)
	switch {
	case secret == nil, namespace == "" && !secret.Export, namespace != "" && !secret.ReadBy(namespace):
		o.failf("access: the spec does not give %s to %s", name, cmp.Or(namespace, "the shared store"))
	case namespace != "" && slices.Contains(grantsOf(o.objects[sharedRole]), name):
		o.failf("access: %s gets a reader while the shared store serves it", name)
	case namespace == "" && !secret.SaysExport:
		for _, at := range o.all(externalSecrets) {
			e := o.consumer(at)
			if source, _ := sourceOf(e.Spec); source == name && e.Parent() != "" {
				o.failf("access: the shared store serves %s, of which %s is still a reader", name, at.namespace)
			}
		}
	}
}

// quiesce applies until nothing is written, checks what that leaves, and reports whether the last run succeeded.
func (o *readersOracle) quiesce() bool {
	const mostPasses = 5
	for range mostPasses {
		secrets, objects := o.store.revision, o.revision
		count := len(o.objects)
		r := o.do("apply", applying(o.spec))
		if r.err != nil {
			o.failf("settling: %v", r.err)
		}
		wrote := secrets != o.store.revision || objects != o.revision || count != len(o.objects)
		time.Sleep(2 * time.Second)
		if o.sync(); !wrote {
			o.checkSettled(r.report)
			return r.succeeded()
		}
	}
	o.failf("settling: each of %d passes wrote", mostPasses)
	return false
}

func (o *readersOracle) checkSettled(pass *report.Pass) {
	for _, s := range pass.Secrets {
		o.logf("%s is %s: %v", s.Name, s.State, s.Entries)
		o.whole[s.Name] = o.whole[s.Name] || o.spec.Secret(s.Name) != nil && o.store.secrets[s.Name] != nil && s.State != report.StateBlocked
	}
	for _, s := range pass.Secrets {
		secret := o.spec.Secret(s.Name)
		if i := slices.IndexFunc(s.Entries, func(e report.Entry) bool { return e.Action.Writes() || e.Action == report.Failed }); i >= 0 {
			o.failf("settling: a pass that writes nothing says %q", s.Entries[i].Why)
		}
		if secret == nil || o.store.secrets[s.Name] == nil || s.State == report.StateBlocked {
			continue
		}
		for _, r := range secret.Readers {
			o.checkReader(secret, r)
		}
		for _, namespace := range readingNamespaces {
			if secret.Rotation != nil && !secret.Export && !secret.ReadBy(namespace) {
				o.checkFormerReader(secret.Name, namespace)
			}
		}
	}
}

func (o *readersOracle) checkReader(secret *specs.Secret, r specs.Reader) {
	if !slices.Contains(o.readable(r.Namespace), secret.Name) || slices.Contains(grantsOf(o.objects[sharedRole]), secret.Name) {
		o.failf("settling: %s cannot read %s, or the shared store can", r.Namespace, secret.Name)
	}
	// A copy stays as it is while it may be the last of a Secret that is gone, or would lose a key that a pod uses.
	source := o.sourceOfCopy(r.Namespace, r.As)
	stays := source != "" && source != secret.Name && (!o.whole[source] || r.Keys != nil && o.hasPods(r.Namespace))
	for _, key := range simKeys {
		if r.As != "" && !stays && (r.Keys == nil || slices.Contains(r.Keys, key)) && string(o.copied(r.Namespace, r.As)[key]) != o.store.value(secret.Name, key) {
			o.failf("settling: %s/%s lacks the current %s of %s", r.Namespace, r.As, key, secret.Name)
		}
	}
}

func (o *readersOracle) hasPods(namespace string) bool {
	return slices.ContainsFunc(o.all(pods), func(at address) bool { return at.namespace == namespace })
}

// awaitsASecret reports whether one of the namespace's copies is to go over to a Secret that does not exist.
func (o *readersOracle) awaitsASecret(namespace string) bool {
	return slices.ContainsFunc(o.spec.Secrets, func(s *specs.Secret) bool {
		return o.store.secrets[s.Name] == nil && slices.ContainsFunc(s.Readers, func(r specs.Reader) bool {
			return r.Namespace == namespace && cmp.Or(o.sourceOfCopy(namespace, r.As), s.Name) != s.Name
		})
	})
}

// checkFormerReader lets the rotation wait for the namespace's pods and copies, and for prune if a former name still has the value.
func (o *readersOracle) checkFormerReader(name, namespace string) {
	if slices.ContainsFunc(o.holding, func(pod address) bool { return pod.namespace == namespace }) || o.awaitsASecret(namespace) {
		return
	}
	for _, key := range simKeys {
		v := o.store.value(name, key)
		unpruned := func(other string) bool { return o.spec.Secret(other) == nil && o.store.value(other, key) == v }
		if o.seen[v][namespace] && !o.revived[v] && !slices.ContainsFunc(o.readable(namespace), unpruned) {
			o.failf("former reader: %s could read the %s that %s still has", namespace, key, name)
		}
	}
}
