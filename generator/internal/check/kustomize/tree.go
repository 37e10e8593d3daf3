package kustomize

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

const (
	// maxObjects limits one build. A folder counts as one each time that it is used, and so do bytesPerObject of text.
	maxObjects     = 100_000
	bytesPerObject = 4096

	kindConfigMap = "ConfigMap"
)

// tree is one overlay with its bases and components, and says which objects must be built together.
// It may join more than it has to, but never fewer.
type tree struct {
	root  *branch
	items []*item
	// everywhere has the items that every batch needs.
	everywhere []*item
	configured map[*folder]bool
	branches   int
	size       int
}

// branch is a folder at one place in the tree. A base that is listed twice is two branches.
type branch struct {
	*folder
	number     int
	parent     *branch
	components []*branch
	// isComponent is true if it works on its parent's objects.
	isComponent bool
	// sources are the items that its replacements read, and those that its replicas name.
	sources []*item
	// general has the indexes of the patches that are part of every batch. The others come with their items.
	general []int
	// edits may have changed any object under it.
	edits []*marks
}

// item is an object, or a generator of one. With neither, it stands for what the plugins of its branch do.
type item struct {
	number    int
	branch    *branch
	document  *document
	generator *generator
	// kind is empty if it may have any.
	kind string
	// names has each name that it may have had so far, the latest last. If renamed, it may have any.
	names   []string
	renamed bool
	patches []patchOf
	// group lists the items that are built with it, itself included.
	group *[]*item
}

// patchOf is one of a branch's patches.
type patchOf struct {
	branch *branch
	index  int
}

func newTree(f *folder) (*tree, *Problem) {
	t := &tree{configured: map[*folder]bool{}}
	t.root = t.newBranch(f, nil)
	items, problem := t.grow(t.root, nil)
	if problem != nil {
		return nil, problem
	}
	t.joinRights(items)
	for _, it := range items {
		// The names of stores may follow a prefix into the references to them.
		if len(t.configured) > 0 && strings.HasSuffix(it.kind, "SecretStore") {
			t.everywhere = append(t.everywhere, it)
		}
	}
	return t, nil
}

func (t *tree) newBranch(f *folder, parent *branch) *branch {
	t.branches, t.size = t.branches+1, t.size+1+len(f.patches)
	return &branch{folder: f, number: t.branches, parent: parent}
}

func (t *tree) add(it *item) *item {
	it.number, it.group = len(t.items), &[]*item{it}
	t.items, t.size = append(t.items, it), t.size+1
	return it
}

// grow adds a branch's items to those that it is given, in the order of Kustomize's own steps.
func (t *tree) grow(b *branch, items []*item) ([]*item, *Problem) {
	if problem := t.refuse(b); problem != nil {
		return nil, problem
	}
	for _, d := range b.documents {
		t.size += len(d.text) / bytesPerObject
		items = append(items, t.add(&item{branch: b, document: d, kind: d.kind, names: []string{d.name}}))
	}
	for _, base := range b.bases {
		more, problem := t.grow(t.newBranch(base, b), nil)
		if problem != nil {
			return nil, problem
		}
		items = append(items, more...)
	}
	items = t.generate(b, items)
	for _, f := range b.folder.components {
		component := t.newBranch(f, b)
		component.isComponent, b.components = true, append(b.components, component)
		var problem *Problem
		if items, problem = t.grow(component, items); problem != nil {
			return nil, problem
		}
		b.edits = slices.Concat(component.edits, b.edits)
	}
	if t.size > maxObjects {
		return nil, t.root.overLimit("%d objects, patches and folders", maxObjects)
	}
	t.transform(b, items)
	return items, nil
}

func (t *tree) refuse(b *branch) *Problem {
	for above := b.parent; above != nil; above = above.parent {
		if above.folder == b.folder {
			return &Problem{Place{b.file, 1}, "the folder uses itself"}
		}
	}
	return b.problem
}

func (t *tree) generate(b *branch, items []*item) []*item {
	earlier := index{items: items}
	for _, g := range b.generators {
		it := t.add(&item{branch: b, generator: g, kind: g.kind, names: []string{g.Name}})
		if g.Behavior == "merge" || g.Behavior == "replace" {
			join(append(earlier.find(g.kind, g.Name), it))
		}
		items = append(items, it)
	}
	if len(b.plugins()) > 0 {
		items = append(items, t.add(&item{branch: b, renamed: true}))
	}
	return items
}

// transform notes what a branch's patches, replacements and plugins do to the items.
func (t *tree) transform(b *branch, items []*item) {
	for _, it := range items {
		if b.spec.NamePrefix+b.spec.NameSuffix != "" && len(it.names) > 0 {
			it.names = append(it.names, b.spec.NamePrefix+it.names[len(it.names)-1]+b.spec.NameSuffix)
		}
		if it.kind == "Namespace" && b.spec.Namespace != "" {
			it.names = append(it.names, b.spec.Namespace)
		}
	}
	if len(b.plugins()) > 0 {
		join(items)
		rename(items)
	}
	if b.configures && !t.configured[b.folder] {
		t.configured[b.folder] = true
		t.everywhere = append(t.everywhere, t.add(&item{branch: b}))
	}
	known := &index{items: items}
	b.noteRenames(known)
	b.notePatches(known)
	b.noteSources(known)
	for _, variable := range b.spec.Vars { //nolint:staticcheck // Repositories still use the field.
		t.everywhere = append(t.everywhere, known.find(variable.ObjRef.Kind, variable.ObjRef.Name)...)
	}
	b.edits = append(b.edits, b.marks)
}

// namePath matches the path of a JSON patch that can change a name or a kind.
var namePath = regexp.MustCompile(`(?m)/(metadata(/name)?|kind)["']?\s*([,}]|#|$)`)

func (b *branch) noteRenames(known *index) {
	var renamed []*item
	for _, p := range b.patches {
		if p.Target != nil && (p.Options != nil || p.kind == "" && namePath.MatchString(p.Patch.Patch)) {
			targets := known.selected(p.Target)
			renamed = append(renamed, targets...)
			if p.Options != nil && p.Options.AllowKindChange || strings.Contains(p.Patch.Patch, "/kind") {
				for _, it := range targets {
					it.kind = ""
				}
			}
		}
	}
	isName := func(path string) bool { return path == "metadata" || path == types.DefaultReplacementFieldPath }
	for _, replacement := range b.spec.Replacements {
		for _, target := range replacement.Targets {
			if target != nil && target.Select != nil && (len(target.FieldPaths) == 0 || slices.ContainsFunc(target.FieldPaths, isName)) {
				renamed = append(renamed, known.selected(target.Select)...)
			}
		}
	}
	if len(renamed) > 0 {
		rename(renamed)
		known.named = nil
	}
}

func (b *branch) notePatches(known *index) {
	for i, p := range b.patches {
		var targets []*item
		switch {
		case p.Target == nil:
			// Such a patch fails without its object, so all that it may mean go together.
			targets = known.find(p.kind, p.name)
			join(targets)
		case literal(p.Target.Name) != "":
			targets = known.selected(p.Target)
		default:
			b.edits = slices.Insert(b.edits, 0, p.marks)
		}
		for _, it := range targets {
			it.patches = append(it.patches, patchOf{b, i})
		}
		if len(targets) == 0 {
			b.general = append(b.general, i)
		}
	}
}

func (b *branch) noteSources(known *index) {
	for _, replacement := range b.spec.Replacements {
		if source := replacement.Source; source != nil {
			b.sources = append(b.sources, known.find(source.Kind, source.Name)...)
		}
	}
	// Of the generators that merge into one object, the last decides.
	for _, it := range b.sources {
		b.edits = slices.Concat(it.marks(), b.edits)
	}
	// An entry of replicas fails without its workload.
	for _, replica := range b.spec.Replicas {
		b.sources = append(b.sources, known.find("", replica.Name)...)
	}
}

// joinRights keeps each binding of a store's account with the role and the account that it names, whose new names it takes.
func (t *tree) joinRights(items []*item) {
	accounts := map[string]bool{}
	for _, it := range items {
		if it.document != nil && strings.HasSuffix(it.kind, "SecretStore") && len(it.document.accounts) > 0 {
			accounts[it.document.accounts[0]] = true
		}
	}
	ofAStore := func(name string) bool {
		for account := range accounts {
			if strings.Contains(account, name) {
				return true
			}
		}
		return false
	}
	known := index{items: items}
	for _, it := range items {
		if d := it.document; d != nil && d.role != "" && slices.ContainsFunc(d.accounts, ofAStore) {
			together := slices.Concat(known.find("Role", d.role), known.find("ClusterRole", d.role))
			for _, account := range d.accounts {
				together = append(together, known.find("ServiceAccount", account)...)
			}
			join(append(together, it))
		}
	}
}

func rename(items []*item) {
	for _, it := range items {
		it.renamed = true
	}
}

// join merges the groups of the items.
func join(items []*item) {
	for _, it := range items {
		small, large := it.group, items[0].group
		if small == large {
			continue
		}
		if len(*small) > len(*large) {
			small, large = large, small
		}
		for _, member := range *small {
			member.group, *large = large, append(*large, member)
		}
	}
}
