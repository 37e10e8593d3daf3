package eso

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/manifest"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// checker collects what is wrong with the consumers of a spec.
type checker struct {
	*catalog
	stores     *stores
	namespaces namespaces
	objects    *api.Objects
	result     *report.Check

	rights map[*api.Store]rights
	read   map[*secret]bool
	// said has the findings so far. Several entries of one consumer can meet the same fault in their store.
	said map[report.Finding]bool
	// wanted has the keys that templates read, and that the spec would have to declare.
	wanted wantedKeys
	// outdated are the consumers whose manifests are v1beta1.
	outdated []*consumer
}

func newChecker(c *catalog, s *stores, objects *api.Objects) *checker {
	return &checker{
		catalog: c, stores: s, objects: objects, namespaces: newNamespaces(objects.Namespaces),
		result: &report.Check{Namespace: s.namespace, Findings: []report.Finding{}, Warnings: []report.Finding{}},
		rights: map[*api.Store]rights{}, read: map[*secret]bool{}, said: map[report.Finding]bool{}, wanted: wantedKeys{},
	}
}

// Check holds manifests against a spec. Stores that are named count as ours.
func Check(spec *specs.Spec, manifests *manifest.Set, named []string) *report.Check {
	s := newStores(spec.Namespace, manifests.Stores)
	s.trust(named)
	k := newChecker(newCatalog(spec, nil), s, &manifests.Objects)
	k.checkStores()
	parents := map[string]bool{}
	for _, parent := range manifests.ClusterExternalSecrets {
		k.noteUnknownEntries(&consumer{object: parentName(parent), place: parent.Place, spec: &parent.Spec.ExternalSecretSpec})
		if c := s.clusterExternalSecret(parent); c != nil {
			parents[parent.Metadata.Name] = true
			k.noteVersion(c, parent.APIVersion)
			k.checkConsumer(c)
			k.checkAccess(c, k.namespaces.of(parent)...)
		}
	}
	for _, e := range manifests.ExternalSecrets {
		k.noteUnknownEntries(&consumer{object: externalSecretName(e), place: e.Place, spec: &e.Spec})
		if c := s.externalSecret(e); c != nil {
			k.noteVersion(c, e.APIVersion)
			if !parents[e.Parent()] {
				k.checkConsumer(c)
			}
			k.checkAccess(c, c.object.Namespace)
		}
	}
	k.noteUnreadFiles(manifests)
	k.warnOfOldVersion()
	return k.finish()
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
	if !k.said[finding] {
		k.said[finding], *list = true, append(*list, finding)
	}
}

func (k *checker) noteVersion(c *consumer, apiVersion string) {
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
	k.warn(k.outdated[0].object, k.outdated[0].place, &problem{Reason: report.ReasonOldVersion, Message: message})
}

func (k *checker) checkStores() {
	for _, store := range k.stores.all {
		if name := storeName(store); k.stores.ours(name) && !k.stores.readsUs(store) {
			message := fmt.Sprintf("its remoteNamespace is %s, and the Secrets are in %s", store.RemoteNamespace(), k.stores.namespace)
			if store.RemoteNamespace() == "" {
				message = "its provider is not kubernetes, so it does not read the Secrets in " + k.stores.namespace
			}
			k.fail(name, store.Place, &problem{Reason: report.ReasonStoreElsewhere, Message: message})
		}
	}
}

// checkConsumer judges what a consumer asks for.
func (k *checker) checkConsumer(c *consumer) {
	k.result.Consumers++
	complete := k.dropUnrendered(c) && !c.foreign
	k.result.References += len(c.references)
	var names []string
	for _, entry := range c.spec.Data {
		names = append(names, entry.SecretKey)
	}
	for i := range c.references {
		ref := &c.references[i]
		got, p := k.resolve(ref)
		if ref.extract || ref.find != nil {
			more, all, badName := ref.names(got)
			names, complete, p = append(names, more...), complete && all && p == nil, cmp.Or(p, badName)
		}
		k.fail(c.object, ref.place, p)
	}
	for _, r := range k.readings(c) {
		k.read[r.secret], complete = true, complete && len(r.secret.waiting) == 0
		if r.secret.declared != nil && !r.secret.declared.Export {
			message := r.secret.name + " has export: false, so no store may serve it"
			k.fail(c.object, r.place, &problem{Reason: report.ReasonNotExported, Secret: r.secret.name, Message: message})
		}
		if r.secret.has(r.key) && !r.secret.declares(r.key) {
			message := sourceName(r.secret.name, r.key) + " is not in the spec: it exists here, but a new cluster would lack it"
			k.warn(c.object, r.place, &problem{Reason: report.ReasonUndeclaredKey, Secret: r.secret.name, Key: r.key, Message: message})
		}
	}
	k.checkTemplates(c, names, complete)
	if setting := c.frozenBy(); setting != "" {
		k.warn(c.object, c.place, &problem{Reason: report.ReasonNeverRefreshes, Message: "it can never pick up a rotation: " + setting})
	}
}

// checkTemplates tries the templates of a consumer's copy. If complete, names are all that they can read.
func (k *checker) checkTemplates(c *consumer, names []string, complete bool) {
	problems, lacking := templateProblems(k.renderableTemplates(c), names, complete)
	suppliers := c.suppliers(lacking)
	for _, key := range lacking {
		if secret := suppliers[key]; secret != "" {
			k.wanted.add(secret, key)
		}
	}
	for _, p := range problems {
		if p.Secret = suppliers[p.Key]; p.Secret == "" {
			p.Key = ""
		}
		k.fail(c.object, c.spec.Copy.Template.Place, p)
	}
}

// checkAccess judges whether a consumer's stores will serve it in each of the namespaces.
func (k *checker) checkAccess(c *consumer, namespaces ...string) {
	for i := range c.references {
		ref := &c.references[i]
		store := k.stores.known[ref.store]
		switch {
		case store != nil:
			k.checkConditions(c, store, namespaces)
		case k.stores.wrongKind(ref.store) || k.result.Live:
			k.fail(c.object, c.place, k.stores.missing(ref.store))
		case ref.store.Kind != api.KindClusterSecretStore && ref.store.Name == usualStore:
			message := "it needs a " + ref.store.Kind + " in its own namespace, and the chart's store is a ClusterSecretStore"
			k.warn(c.object, c.place, &problem{Reason: report.ReasonUnproved, Message: message})
		}
		if !k.result.Live {
			k.checkRights(c, ref)
		}
	}
}

func (k *checker) checkConditions(c *consumer, store *api.Store, namespaces []string) {
	for _, namespace := range namespaces {
		switch k.namespaces.admits(store, namespace) {
		case no:
			k.fail(c.object, c.place, shutOut(store, namespace))
		case unknown:
			lacking := "the labels of namespace " + namespace + " are not known"
			if namespace == "" {
				lacking = "it names no namespace, and there is no --default-namespace"
			}
			message := fmt.Sprintf("the conditions of %s may shut it out: %s", storeName(store), lacking)
			k.warn(c.object, c.place, &problem{Reason: report.ReasonUnproved, Message: message})
		case yes:
		}
	}
}

func (k *checker) checkRights(c *consumer, ref *reference) {
	const findNeedsList = "find needs a store that may list Secrets"
	var r rights
	if store := k.stores.known[ref.store]; store != nil {
		if _, ok := k.rights[store]; !ok {
			k.rights[store] = rightsOf(store, k.objects)
		}
		r = k.rights[store]
	}
	switch {
	case ref.find != nil && !r.known && !k.result.Live:
		k.warn(c.object, ref.place, &problem{Reason: report.ReasonUnproved, Message: findNeedsList + ": the chart's may only with store.allowFind"})
	case !r.known:
	case ref.find != nil && !r.list:
		message := fmt.Sprintf("%s, and %s may not (the chart's setting is store.allowFind)", findNeedsList, ref.store)
		k.fail(c.object, ref.place, &problem{Reason: report.ReasonStoreForbidden, Message: message})
	case ref.find == nil && !r.getAll && !r.get[ref.remote.Key] && k.exported(ref.remote.Key):
		message := fmt.Sprintf("the account of %s may not get %s: was its Role made from this spec?", ref.store, ref.remote.Key)
		k.fail(c.object, ref.place, &problem{Reason: report.ReasonStoreForbidden, Secret: ref.remote.Key, Message: message})
	}
}

func (k *checker) exported(name string) bool {
	declared := k.spec.Secret(name)
	return declared != nil && declared.Export
}

// finish adds what can be said only of all the consumers together.
func (k *checker) finish() *report.Check {
	switch {
	case k.result.References == 0 && k.result.Unjudged > 0:
		k.fail(report.Object{}, api.Place{}, &problem{Reason: report.ReasonNothingChecked, Message: "nothing was checked: no reference can be judged until it is rendered"})
	case k.result.References == 0:
		message := fmt.Sprintf("nothing was checked: no ExternalSecret uses a store for namespace %s", k.stores.namespace)
		if len(k.stores.named) > 0 {
			message += " or one named " + enumerate(k.stores.named)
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
	for _, declared := range k.spec.Secrets {
		for _, name := range declared.Sources {
			k.read[k.secrets[name]] = true
		}
	}
	for _, declared := range k.spec.Secrets {
		if declared.Export && !k.read[k.secrets[declared.Name]] {
			p := &problem{Reason: report.ReasonUnread, Secret: declared.Name, Message: "no ExternalSecret reads " + declared.Name}
			k.warn(report.Object{}, placeOf(declared.Position), p)
		}
	}
}

func placeOf(position specs.Position) api.Place {
	return api.Place{File: position.File, Line: position.Line}
}
