package kustomize

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

// folder is a kustomization, with the files that it lists.
type folder struct {
	// dir is its real path, and file names its kustomization for a person.
	dir, file string
	spec      types.Kustomization
	// marks is nil if the kustomization cannot be read.
	marks *marks
	// used is true if another folder lists it.
	used    bool
	problem *Problem

	documents         []*document
	bases, components []*folder
	patches           []*patch
	generators        []*generator
	// values has the files of its generators, and the values that it gives its charts inline.
	values [][]byte
	// configures is true if it teaches Kustomize the fields of the operator's objects, which holds for a whole build.
	configures bool
}

// patchList is the field of a kustomization that lists a patch. It decides when the patch is applied.
type patchList int

const (
	inPatches patchList = iota
	inStrategicMerge
	inJSON6902
)

// patch has its text in place of a path. One with no target has a single document.
type patch struct {
	types.Patch
	list patchList
	*document
}

// generator is an entry of configMapGenerator or secretGenerator.
type generator struct {
	types.SecretArgs
	kind string
	// marks has its values.
	marks []*marks
}

func (f *folder) reach(reached map[*folder]bool) {
	if !reached[f] {
		reached[f] = true
		for _, other := range slices.Concat(f.bases, f.components) {
			other.reach(reached)
		}
	}
}

// lineOf finds a text in the kustomization.
func (f *folder) lineOf(text string) Place {
	place, _ := f.marks.find(hashText(text), 0)
	return Place{f.file, max(place.Line, 1)}
}

// fail keeps the first problem. Reading goes on, to learn which files are the folder's.
func (f *folder) fail(problem *Problem) { f.problem = cmp.Or(f.problem, problem) }

// folder reads the kustomization at a real path, once.
func (r *reader) folder(dir string) *folder {
	if f := r.folders[dir]; f != nil {
		return f
	}
	names := kustomizationsIn(dir)
	f := &folder{dir: dir, file: r.shown(filepath.Join(dir, names[0]))}
	r.folders[dir] = f
	if f.problem = r.readSpec(f, names); f.problem != nil {
		return f
	}
	r.readCharts(f)
	for _, name := range f.spec.Resources {
		if base := r.listedFolder(f, name); base != nil {
			f.bases = append(f.bases, base)
		} else {
			f.documents = append(f.documents, r.objects(f, name)...)
		}
	}
	for _, name := range f.spec.Components {
		if component := r.listedFolder(f, name); component != nil {
			f.components = append(f.components, component)
		} else {
			f.fail(&Problem{f.lineOf(name), "this component is not a folder with a kustomization"})
		}
	}
	r.readPatches(f)
	r.readReplacements(f)
	r.readGenerators(f)
	r.readConfigurations(f)
	return f
}

var unknownField = regexp.MustCompile(`unknown field "\w{1,40}"`)

func (r *reader) readSpec(f *folder, names []string) *Problem {
	top := Place{f.file, 1}
	if len(names) > 1 {
		return &Problem{top, "the folder has more than one kustomization"}
	}
	text, err := r.text(realPath(filepath.Join(f.dir, names[0])))
	if err != nil {
		return &Problem{top, err.Error()}
	}
	documents, problem := r.parse(text, Place{File: f.file}, false)
	if problem != nil || len(documents) == 0 {
		return cmp.Or(problem, &Problem{top, "the kustomization is empty"})
	}
	if err := f.spec.Unmarshal(yamldoc.Decode(text).Text); err != nil {
		return &Problem{top, "it is not a valid kustomization: " + cmp.Or(unknownField.FindString(err.Error()), "a field has the wrong type")}
	}
	f.spec.FixKustomization()
	f.marks = documents[0].marks
	return nil
}

// readCharts notes the values of the folder's charts.
func (r *reader) readCharts(f *folder) {
	for _, chart := range f.spec.HelmCharts {
		f.fail(&Problem{f.lineOf("helmCharts"), "it has a chart, which takes Helm to render"})
		for _, name := range append([]string{chart.ValuesFile}, chart.AdditionalValuesFiles...) {
			r.chartValues[f.path(name)] = true
		}
		inline, _ := yaml.Marshal(chart.ValuesInline) // It was read from YAML.
		f.values = append(f.values, inline)
	}
}

// remote matches, in lower case, all that Kustomize would download or clone.
var remote = regexp.MustCompile(`^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[:/])`)

// path returns the real path of what a kustomization lists, or "" if that is remote.
func (f *folder) path(name string) string {
	if remote.MatchString(strings.ToLower(name)) {
		f.fail(&Problem{f.lineOf(name), "this is remote, and check fetches nothing"})
		return ""
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.dir, name)
	}
	return realPath(name)
}

// listedFolder returns nil unless name is a folder with a kustomization.
func (r *reader) listedFolder(f *folder, name string) *folder {
	dir := f.path(name)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	if len(kustomizationsIn(dir)) == 0 {
		f.fail(&Problem{f.lineOf(name), "this folder has no kustomization"})
		return nil
	}
	listed := r.folder(dir)
	listed.used = true
	return listed
}

// listedFile returns an empty path if the file cannot be read.
func (r *reader) listedFile(f *folder, name string) (path string, text []byte) {
	if path = f.path(name); path == "" {
		return "", nil
	}
	text, err := r.text(path)
	if err != nil {
		f.fail(&Problem{f.lineOf(name), "this file cannot be used: " + err.Error()})
		return "", nil
	}
	return path, text
}

func (r *reader) objects(f *folder, name string) []*document {
	path, text := r.listedFile(f, name)
	if _, parsed := r.documents[path]; !parsed && path != "" {
		r.documents[path], r.broken[path] = r.parse(text, Place{File: r.shown(path)}, true)
	}
	f.fail(r.broken[path])
	return r.documents[path]
}

func (r *reader) readPatches(f *folder) {
	for _, entry := range f.spec.PatchesStrategicMerge { //nolint:staticcheck // Repositories still use the field.
		// An entry is the patch itself, or the name of a file.
		if text := string(entry); strings.Contains(text, "metadata") && strings.ContainsAny(text, "\n{") {
			r.readPatch(f, types.Patch{Patch: text}, inStrategicMerge)
		} else {
			r.readPatch(f, types.Patch{Path: text}, inStrategicMerge)
		}
	}
	for _, entry := range f.spec.Patches {
		r.readPatch(f, entry, inPatches)
	}
	for _, entry := range f.spec.PatchesJson6902 { //nolint:staticcheck // Repositories still use the field.
		r.readPatch(f, entry, inJSON6902)
	}
}

func (r *reader) readPatch(f *folder, entry types.Patch, list patchList) {
	text, start, path := []byte(entry.Patch), f.lineOf(entry.Patch), ""
	if entry.Path != "" {
		path, text = r.listedFile(f, entry.Path)
		start = Place{File: r.shown(path)}
	}
	documents, problem := r.parse(text, start, false)
	if f.fail(problem); problem != nil && path != "" {
		r.broken[path] = problem
	}
	for _, d := range documents {
		entry.Path, entry.Patch = "", d.text
		if entry.Target != nil {
			entry.Patch = string(yamldoc.Decode(text).Text)
		}
		if f.patches = append(f.patches, &patch{entry, list, d}); entry.Target != nil {
			return
		}
	}
}

// readReplacements puts those of each file in place of its path.
func (r *reader) readReplacements(f *folder) {
	var all []types.ReplacementField
	for _, entry := range f.spec.Replacements {
		if entry.Path == "" {
			all = append(all, entry)
			continue
		}
		_, text := r.listedFile(f, entry.Path)
		text = yamldoc.Decode(text).Text
		var listed []types.Replacement
		if yaml.UnmarshalStrict(text, &listed) != nil {
			if listed = make([]types.Replacement, 1); yaml.UnmarshalStrict(text, &listed[0]) != nil {
				f.fail(&Problem{f.lineOf(entry.Path), "this file holds no valid replacements"})
			}
		}
		for _, replacement := range listed {
			all = append(all, types.ReplacementField{Replacement: replacement})
		}
	}
	f.spec.Replacements = all
}

func (r *reader) readGenerators(f *folder) {
	for _, args := range f.spec.ConfigMapGenerator {
		f.generators = append(f.generators, &generator{SecretArgs: types.SecretArgs{GeneratorArgs: args.GeneratorArgs}, kind: kindConfigMap})
	}
	for _, args := range f.spec.SecretGenerator {
		f.generators = append(f.generators, &generator{SecretArgs: args, kind: "Secret"})
	}
	for _, g := range f.generators {
		literals := &marks{start: f.lineOf(g.Name)}
		for _, literal := range g.LiteralSources {
			literals.addAssignment(literal, f.lineOf(literal).Line)
		}
		g.marks = append(g.marks, literals.sorted())
		for _, name := range g.EnvSources {
			path, text := r.listedFile(f, name)
			values := &marks{start: Place{File: r.shown(path)}}
			for i, line := range strings.SplitN(string(text), "\n", maxObjects) {
				values.addAssignment(line, i+1)
			}
			g.marks = append(g.marks, values.sorted())
		}
		for _, name := range g.FileSources {
			path, text := r.listedFile(f, name[strings.IndexByte(name, '=')+1:])
			f.values = append(f.values, text)
			g.marks = append(g.marks, &marks{start: Place{File: r.shown(path)}, list: []mark{{hash: hashText(string(text))}}})
		}
	}
}

var operatorKind = regexp.MustCompile(`ExternalSecret|SecretStore|secretStoreRef|remoteRef`)

// readConfigurations reads the files that the library will ask for by name.
func (r *reader) readConfigurations(f *folder) {
	names := slices.Concat(f.spec.Configurations, f.spec.Crds)
	if schema := f.spec.OpenAPI["path"]; schema != "" {
		names = append(names, schema)
	}
	for _, name := range names {
		_, text := r.listedFile(f, name)
		f.configures = f.configures || operatorKind.Match(text)
	}
	for _, entry := range f.plugins() {
		// An entry is a configuration, or the name of a file. Either would be cloned if it looked remote.
		if f.path(entry) != "" && !strings.ContainsAny(entry, "\n{") {
			r.listedFile(f, entry)
		}
	}
}

// plugins lists the generators, transformers and validators. Only Kustomize's built-in ones will run.
func (f *folder) plugins() []string {
	return slices.Concat(f.spec.Generators, f.spec.Transformers, f.spec.Validators)
}

func (f *folder) overLimit(format string, limit int) *Problem {
	return &Problem{Place{f.file, 1}, fmt.Sprintf("it is over the limit of "+format, limit)}
}
