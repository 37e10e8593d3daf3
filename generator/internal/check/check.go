// Package check is the linter of External Secrets Operator's objects. It says which
// would not work with a spec, whether they come from manifests or from a cluster.
package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/check/manifest"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// problem is a finding that does not yet have its place and its object.
type problem = report.Finding

// checker collects what is wrong with the consumers of a spec.
type checker struct {
	*eso.Catalog
	stores     *eso.Stores
	namespaces eso.Namespaces
	objects    *api.Objects
	result     *report.Check

	budget
	rights map[*api.Store]rights
	// withheld is the first Secret that the spec keeps out of the shared store, if there is one.
	withheld *specs.Secret
	read     map[*eso.Secret]bool
	// said has the findings so far. Several entries of one consumer can meet the same fault in their store.
	said map[report.Finding]bool
	// wanted has the keys that templates read, and that the spec would have to declare.
	wanted wantedKeys
	// parents has the ClusterExternalSecrets that were judged, and with them their children.
	parents map[string]bool
	// properties is as in [manifest.Set].
	properties map[*api.RemoteRef]api.Place
	// last is the consumer that was judged last.
	last eso.Consumer
	// outdated are the consumers whose manifests are v1beta1.
	outdated []*eso.Consumer
}

func newChecker(c *eso.Catalog, s *eso.Stores, objects *api.Objects) *checker {
	return &checker{
		withheld: firstWithheld(c.Spec), Catalog: c, stores: s, objects: objects, namespaces: eso.NewNamespaces(objects.Namespaces),
		result: &report.Check{Namespace: s.Namespace, Findings: []report.Finding{}, Warnings: []report.Finding{}},
		budget: budget{found: map[string]bool{}}, parents: map[string]bool{},
		rights: map[*api.Store]rights{}, read: map[*eso.Secret]bool{}, said: map[report.Finding]bool{}, wanted: wantedKeys{},
	}
}

// Manifests holds manifests against a spec. Stores that are named count as ours.
func Manifests(spec *specs.Spec, manifests *manifest.Set, named []string) *report.Check {
	s := eso.NewStores(spec.Namespace, manifests.Stores)
	uniteNamesakes(s)
	s.Trust(named)
	s.ExpectReaders(spec)
	k := newChecker(eso.NewCatalog(spec, nil), s, &manifests.Objects)
	k.properties = manifests.Properties
	k.checkStores()
	for i := range manifests.Overlays {
		k.checkOverlay(&manifests.Overlays[i])
	}
	k.checkConsumers(&manifests.Objects)
	k.noteUnreadFiles(manifests)
	k.warnOfOldVersion()
	return k.finish()
}

// checkConsumers judges those among the objects.
func (k *checker) checkConsumers(objects *api.Objects) {
	for _, parent := range objects.ClusterExternalSecrets {
		k.noteUnknownEntries(&eso.Consumer{Object: eso.ParentName(parent), Place: parent.Place, Spec: &parent.Spec.ExternalSecretSpec})
		if c := k.stores.ClusterExternalSecret(parent); c != nil {
			k.parents[parent.Metadata.Name] = true
			k.noteVersion(c, parent.APIVersion)
			k.checkConsumer(c)
			if k.choose(parent, len(k.namespaces)) {
				k.checkAccess(c, k.namespaces.SelectedBy(parent)...)
			}
		}
	}
	for _, e := range objects.ExternalSecrets {
		k.noteUnknownEntries(&eso.Consumer{Object: eso.ExternalSecretName(e), Place: e.Place, Spec: &e.Spec})
		if c := k.stores.ExternalSecret(e); c != nil {
			k.noteVersion(c, e.APIVersion)
			if !k.parents[e.Parent()] {
				k.checkConsumer(c)
			}
			k.checkAccess(c, c.Object.Namespace)
		}
	}
}

func (k *checker) fail(object report.Object, place api.Place, p *problem) {
	k.note(&k.result.Findings, object, place, p)
}

func (k *checker) warn(object report.Object, place api.Place, p *problem) {
	k.note(&k.result.Warnings, object, place, p)
}

// note does nothing with a nil problem.
func (k *checker) note(list *[]report.Finding, object report.Object, place api.Place, p *problem) {
	if p == nil {
		return
	}
	finding := *p
	finding.Object, finding.File, finding.Line = object, place.File, place.Line
	k.spend(4 * (len(p.Message) + len(p.Secret) + len(p.Key) + len(object.Name) + len(object.Namespace)))
	if !k.said[finding] {
		k.said[finding], *list = true, append(*list, finding)
		k.spend(stepsPerFinding)
	}
}

func (k *checker) noteVersion(c *eso.Consumer, apiVersion string) {
	if apiVersion == api.Group+"/v1beta1" {
		k.outdated = append(k.outdated, c)
	}
}

// warnOfOldVersion warns once, since a repository usually has the same version everywhere.
func (k *checker) warnOfOldVersion() {
	if len(k.outdated) == 0 {
		return
	}
	message := "it is v1beta1, which External Secrets Operator stopped serving in 0.17: write " + api.Group + "/v1"
	if more := len(k.outdated) - 1; more > 0 {
		message += fmt.Sprintf(", here and in %d more", more)
	}
	k.warn(k.outdated[0].Object, k.outdated[0].Place, &problem{Reason: report.ReasonOldVersion, Message: message})
}

func (k *checker) checkStores() {
	for _, store := range k.stores.All {
		if name := eso.StoreName(store); k.stores.Ours(name) && !k.stores.ReadsUs(store) {
			message := fmt.Sprintf("its remoteNamespace is %s, and the Secrets are in %s", store.RemoteNamespace(), k.stores.Namespace)
			if store.RemoteNamespace() == "" {
				message = "its provider is not kubernetes, so it does not read the Secrets in " + k.stores.Namespace
			}
			k.fail(name, store.Place, &problem{Reason: report.ReasonStoreElsewhere, Message: message})
		}
	}
}

// checkConsumer judges what a consumer asks for.
func (k *checker) checkConsumer(c *eso.Consumer) {
	if k.stopped() {
		return
	}
	k.result.Consumers++
	k.last = *c
	complete := k.dropUnrendered(c) && !c.Foreign
	k.result.References += len(c.References)
	var names []string
	for _, entry := range c.Spec.Data {
		names = append(names, entry.SecretKey)
	}
	for i := range c.References {
		ref := &c.References[i]
		if !k.resolve(ref, len(k.Secrets)) {
			return
		}
		got, p := k.Resolve(ref)
		k.spend(stepsPerName * len(got.Values))
		if ref.Extract || ref.Find != nil {
			more, all, badName := k.keyNames(ref, got)
			names, complete, p = append(names, more...), complete && all && p == nil, cmp.Or(p, badName)
		}
		k.fail(c.Object, k.placeOfFault(ref, p), p)
	}
	for _, r := range k.Readings(c) {
		if k.stopped() {
			return
		}
		k.read[r.Secret], complete = true, complete && len(r.Secret.Waiting) == 0
		k.checkAllowed(c, r)
		if r.Secret.Has(r.Key) && !r.Secret.Declares(r.Key) {
			message := eso.KeyName(r.Secret.Name, r.Key) + " is not in the spec: it exists here, but a new cluster would lack it"
			k.warn(c.Object, r.Place, &problem{Reason: report.ReasonUndeclaredKey, Secret: r.Secret.Name, Key: r.Key, Message: message})
		}
	}
	k.checkTemplates(c, names, complete)
	if setting := c.FrozenBy(); setting != "" {
		k.warn(c.Object, c.Place, &problem{Reason: report.ReasonNeverRefreshes, Message: "it can never pick up a rotation: " + setting})
	}
}

// checkTemplates tries the templates of a consumer's copy. If complete, names are all that they can read.
func (k *checker) checkTemplates(c *eso.Consumer, names []string, complete bool) {
	for _, template := range c.Spec.Copy.Template.Data {
		k.parse(template, len(names))
	}
	if k.stopped() {
		return
	}
	problems, lacking := templateProblems(k.renderableTemplates(c), names, complete)
	if !k.spend(len(lacking) * len(c.References) * stepsPerName) {
		return
	}
	suppliers := suppliersOf(c, lacking)
	for _, key := range lacking {
		if secret := suppliers[key]; secret != "" {
			k.wanted.add(secret, key)
		}
	}
	for _, p := range problems {
		if k.stopped() {
			return
		}
		if p.Secret = suppliers[p.Key]; p.Secret == "" {
			p.Key = ""
		}
		k.fail(c.Object, c.Spec.Copy.Template.Place, p)
	}
}

// checkAccess judges whether a consumer's stores will serve it in each of the namespaces.
func (k *checker) checkAccess(c *eso.Consumer, namespaces ...string) {
	tried := map[*api.Store]bool{}
	for i := 0; i < len(c.References) && !k.stopped(); i++ {
		ref := &c.References[i]
		store := k.stores.Known[ref.Store]
		switch {
		case tried[store]:
		case store != nil:
			tried[store] = true
			k.checkConditions(c, store, namespaces)
		case k.stores.WrongKind(ref.Store) || k.result.Live:
			k.fail(c.Object, c.Place, k.stores.Missing(ref.Store))
		case ref.Store.Kind != api.KindClusterSecretStore && ref.Store.Name == eso.UsualStore:
			message := "it needs a " + ref.Store.Kind + " in its own namespace, and the chart's store is a ClusterSecretStore"
			k.warn(c.Object, c.Place, &problem{Reason: report.ReasonUnproved, Message: message})
		}
		if !k.result.Live {
			k.checkRights(c, ref)
		}
	}
}

func (k *checker) checkConditions(c *eso.Consumer, store *api.Store, namespaces []string) {
	for _, namespace := range namespaces {
		if !k.admit(store) {
			return
		}
		switch k.namespaces.Admits(store, namespace) {
		case eso.No:
			k.fail(c.Object, c.Place, eso.ShutOut(store, namespace))
		case eso.Unknown:
			lacking := "the labels of namespace " + namespace + " are not known"
			if namespace == "" {
				lacking = "it names no namespace, and there is no --default-namespace"
			}
			message := fmt.Sprintf("the conditions of %s may shut it out: %s", eso.StoreName(store), lacking)
			k.warn(c.Object, c.Place, &problem{Reason: report.ReasonUnproved, Message: message})
		case eso.Yes:
		}
	}
}

// finish adds what can be said only of all the consumers together.
func (k *checker) finish() *report.Check {
	switch {
	case k.stopped():
		k.unjudged(k.last.Object, k.last.Place, true, "the check stopped here: "+k.exceeded)
	case k.result.References == 0 && k.result.Unjudged > 0:
		k.fail(report.Object{}, api.Place{}, &problem{Reason: report.ReasonNothingChecked, Message: "nothing was checked: no reference can be judged until it is rendered"})
	case k.result.References == 0:
		message := fmt.Sprintf("nothing was checked: no ExternalSecret uses a store for namespace %s", k.stores.Namespace)
		if len(k.stores.Named) > 0 {
			message += " or one named " + eso.Enumerate(k.stores.Named)
		}
		k.fail(report.Object{}, api.Place{}, &problem{Reason: report.ReasonNothingChecked, Message: message + "; name yours with --store"})
	case k.result.Unjudged == 0: // Otherwise what was not judged may read any Secret.
		k.warnOfUnread()
	}
	k.addFixes()
	for _, list := range [][]report.Finding{k.result.Findings, k.result.Warnings} {
		slices.SortStableFunc(list, func(a, b report.Finding) int {
			return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
		})
	}
	return k.result
}

// warnOfUnread names the exported Secrets that no consumer reads and no other Secret derives from.
func (k *checker) warnOfUnread() {
	for _, declared := range k.Spec.Secrets {
		for _, name := range declared.Sources {
			k.read[k.Secrets[name]] = true
		}
	}
	for _, declared := range k.Spec.Secrets {
		if declared.Export && !k.read[k.Secrets[declared.Name]] {
			p := &problem{Reason: report.ReasonUnread, Secret: declared.Name, Message: "no ExternalSecret reads " + declared.Name}
			k.warn(report.Object{}, placeOf(declared.Position), p)
		}
	}
}

func placeOf(position specs.Position) api.Place {
	return api.Place{File: position.File, Line: position.Line}
}
