package check

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/check/manifest"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
)

// This file accounts for what a check of manifests cannot judge until Helm or Flux has rendered it.

// unjudged counts something that was not judged. It fails the check if it is known to use our store.
func (k *checker) unjudged(object report.Object, place api.Place, ours bool, message string) {
	k.result.Unjudged++
	if p := (&problem{Reason: report.ReasonUnjudged, Message: message}); ours {
		k.fail(object, place, p)
	} else {
		k.warn(object, place, p)
	}
}

// noteUnreadFiles reports the files, and the consumers in them, of which nothing could be made.
func (k *checker) noteUnreadFiles(manifests *manifest.Set) {
	for _, unread := range manifests.Unread {
		ours := slices.ContainsFunc(unread.Names, k.stores.OursByName)
		k.unjudged(report.Object{}, unread.Place, ours, "an ExternalSecret here cannot be judged: "+unread.Why+"; "+manifest.HelmAdvice)
	}
	for _, unbuilt := range manifests.Unbuilt {
		k.unjudged(report.Object{}, unbuilt.Place, slices.ContainsFunc(unbuilt.Names, k.stores.OursByName), unbuilt.Why)
	}
	files := manifests.Skipped
	if k.result.References == 0 {
		files = slices.Concat(files, manifests.Barren)
	}
	for _, file := range files {
		k.warn(report.Object{}, api.Place{File: file.File, Line: file.Line}, &problem{Reason: report.ReasonNothingChecked, Message: file.Message})
	}
}

// noteUnknownEntries reports the entries of any consumer that are not there yet, or whose store is not known yet.
func (k *checker) noteUnknownEntries(c *eso.Consumer) {
	if k.stopped() {
		return
	}
	own := c.Store(nil)
	if gap := c.Spec.Gap; gap != (api.Place{}) && (own.Name == "" || k.stores.Ours(own) || manifest.Unrendered(own.Name) != "") {
		k.unjudged(c.Object, gap, k.stores.Ours(own), "the entries that a template puts here cannot be judged; "+manifest.HelmAdvice)
	}
	var stores []report.Object
	for _, entry := range c.Spec.Data {
		stores = append(stores, c.Store(entry.SourceRef))
	}
	for _, entry := range c.Spec.DataFrom {
		stores = append(stores, c.Store(entry.SourceRef))
	}
	storeless := func(store report.Object) bool { return store.Kind != "" && store.Name == "" }
	if c.Spec.Gap == (api.Place{}) && (slices.ContainsFunc(stores, storeless) || len(stores) == 0 && storeless(own)) {
		k.unjudged(c.Object, c.Place, false, "it names no store, and no overlay here gives it one: if it is a patch, check what is built with it")
	}
	for _, store := range stores {
		if why := manifest.Unrendered(store.Name); why != "" && !k.stopped() {
			k.unjudged(c.Object, c.Place, false, "its store may be ours, but the name cannot be judged: "+why)
		}
	}
}

// dropUnrendered reports the references that are not literal, and takes them out of the
// consumer. It returns true if the names of all of the consumer's keys are literal.
func (k *checker) dropUnrendered(c *eso.Consumer) bool {
	if k.result.Live {
		return true
	}
	literal := c.Spec.Gap == api.Place{}
	c.References = slices.DeleteFunc(c.References, func(ref eso.Reference) bool {
		why := manifest.Unrendered(textsOf(&ref)...)
		if why != "" && !k.stopped() {
			k.unjudged(c.Object, ref.Place, true, "this reference cannot be judged: "+why)
		}
		literal = literal && why == ""
		return why != ""
	})
	for i := range c.References {
		for j, rewrite := range c.References[i].Rewrites {
			if rewrite.Regexp != nil && unrenderedRewrite(rewrite.Regexp.Source, rewrite.Regexp.Target) {
				// As with any other kind of rewrite, the names that it gives are unknown.
				c.References[i].Rewrites[j].Regexp = nil
			}
		}
	}
	return literal && !slices.ContainsFunc(c.Spec.Data, func(entry api.Data) bool { return manifest.Unrendered(entry.SecretKey) != "" })
}

// unrenderedRewrite allows for ${name} in the replacement, which may be a group of the pattern.
func unrenderedRewrite(pattern, replacement string) bool {
	return manifest.Unrendered(pattern) != "" || manifest.Unrendered(replacement) != "" && !namedGroup.MatchString(pattern)
}

var namedGroup = regexp.MustCompile(`\(\?P?<`)

// textsOf returns all that decides what the reference reads.
func textsOf(r *eso.Reference) []string {
	if r.Find == nil {
		return []string{r.Remote.Key, r.Remote.Property, r.Remote.DecodingStrategy, r.Remote.MetadataPolicy, r.Store.Kind}
	}
	texts := []string{r.Store.Kind}
	for _, key := range slices.Sorted(maps.Keys(r.Find.Tags)) {
		texts = append(texts, key, r.Find.Tags[key])
	}
	if r.Find.Name != nil {
		texts = append(texts, r.Find.Name.Regexp)
	}
	return texts
}

var templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)

// renderableTemplates returns the copy's templates with a placeholder for each of Flux's
// variables. A variable inside an action may name a key, so that gets a warning.
func (k *checker) renderableTemplates(c *eso.Consumer) map[string]string {
	template := c.Spec.Copy.Template
	if k.result.Live {
		return template.Data
	}
	templates := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(template.Data)) {
		templates[key] = manifest.WithoutVariables(template.Data[key])
		why := ""
		for _, action := range templateAction.FindAllString(template.Data[key], -1) {
			why = cmp.Or(why, manifest.UsesVariable(action))
		}
		if why != "" {
			k.unjudged(c.Object, template.Place, false, "the keys that its template reads cannot all be judged: "+why)
		}
	}
	return templates
}
