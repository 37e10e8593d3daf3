package kustomize

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// objectsFile has all the objects that a batch takes from one branch.
const objectsFile = "#objects.yaml"

// disk is the file system that the library sees. It has a folder for each branch of a batch, beside
// the real one, so that relative paths still lead to their files. No other folder can be entered.
type disk struct {
	// FileSystem is empty. It answers the calls that a build does not make.
	filesys.FileSystem
	reader   *reader
	batch    *batch
	branches map[string]*branch
}

func newDisk(r *reader, b *batch) *disk {
	d := &disk{FileSystem: filesys.MakeEmptyDirInMemory(), reader: r, batch: b, branches: map[string]*branch{}}
	for br := range b.branches {
		d.branches[br.path()] = br
	}
	return d
}

func (b *branch) path() string { return fmt.Sprintf("%s#%d", b.dir, b.number) }

// pathTo starts with "..", so the library cannot take it for a remote.
func (b *branch) pathTo(other *branch) string {
	relative, _ := filepath.Rel(b.path(), other.path()) // Both are absolute.
	return relative
}

func (d *disk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if d.branches[path] == nil {
		return "", "", fs.ErrNotExist
	}
	return filesys.ConfirmedDir(path), "", nil
}

func (d *disk) ReadFile(path string) ([]byte, error) {
	if br, name := d.branches[filepath.Dir(path)], filepath.Base(path); br != nil {
		switch {
		case name == konfig.DefaultKustomizationFileName():
			return json.Marshal(d.kustomization(br))
		case name == objectsFile:
			return d.objects(br), nil
		case slices.Contains(konfig.RecognizedKustomizationFileNames(), name):
			return nil, fs.ErrNotExist
		}
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if br := d.branches[dir]; br != nil {
			path = br.dir + path[len(dir):]
			break
		}
	}
	return d.reader.text(realPath(path))
}

func (d *disk) objects(br *branch) []byte {
	var text []byte
	for _, it := range d.batch.branches[br].items {
		if it.document != nil {
			text = fmt.Appendf(text, "---\n%s", strings.Replace(it.document.text, numberSlot, it.tag(), 1))
		}
	}
	return text
}

// kustomization is the branch's own, cut down to the batch.
func (d *disk) kustomization(br *branch) types.Kustomization {
	k, s := br.spec, d.batch.branches[br]
	k.Resources, k.Components, k.ConfigMapGenerator, k.SecretGenerator = []string{objectsFile}, nil, nil, nil
	for _, base := range s.bases {
		k.Resources = append(k.Resources, br.pathTo(base))
	}
	for _, component := range br.components {
		k.Components = append(k.Components, br.pathTo(component))
	}
	for _, it := range slices.SortedFunc(slices.Values(s.items), func(a, b *item) int { return a.number - b.number }) {
		switch {
		case it.generator == nil:
		case it.generator.kind == kindConfigMap:
			k.ConfigMapGenerator = append(k.ConfigMapGenerator, types.ConfigMapArgs{GeneratorArgs: tagged(it).GeneratorArgs})
		default:
			k.SecretGenerator = append(k.SecretGenerator, tagged(it))
		}
	}
	k.Patches, k.PatchesStrategicMerge, k.PatchesJson6902 = nil, nil, nil //nolint:staticcheck // Repositories still use the field.
	for _, i := range slices.Compact(slices.Sorted(slices.Values(s.patches))) {
		switch p := br.patches[i]; p.list {
		case inStrategicMerge:
			k.PatchesStrategicMerge = append(k.PatchesStrategicMerge, types.PatchStrategicMerge(p.Patch.Patch)) //nolint:staticcheck // Repositories still use the field.
		case inJSON6902:
			k.PatchesJson6902 = append(k.PatchesJson6902, p.Patch) //nolint:staticcheck // Repositories still use the field.
		default:
			k.Patches = append(k.Patches, p.Patch)
		}
	}
	return k
}

// tagged returns a generator that gives its object the item's number.
func tagged(it *item) types.SecretArgs {
	args, options := it.generator.SecretArgs, types.GeneratorOptions{}
	if args.Options != nil {
		options = *args.Options
	}
	annotations := map[string]string{numberAnnotation: it.tag()}
	maps.Copy(annotations, options.Annotations)
	options.Annotations, args.Options = annotations, &options
	return args
}
