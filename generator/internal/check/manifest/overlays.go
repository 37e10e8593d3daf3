package manifest

import (
	"errors"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/generator/internal/check/kustomize"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/internal/yamldoc"
)

// buildOverlays takes the objects of each Kustomize overlay in the paths. The result knows the files that they were built from.
func (r *reader) buildOverlays(options Options) (*kustomize.Repository, error) {
	repository := kustomize.NewRepository()
	visitFolders(options, repository.Add)
	for _, overlay := range repository.Overlays() {
		err := r.build(overlay, options)
		if problem, ok := errors.AsType[*kustomize.Problem](err); ok {
			r.leaveUnbuilt(overlay, problem)
		} else if err != nil {
			return nil, &yamldoc.Error{File: overlay.Dir, Message: err.Error()}
		}
	}
	return repository, nil
}

func (r *reader) build(overlay *kustomize.Overlay, options Options) error {
	found := r.finder(overlay.Dir)
	for object, err := range overlay.Build() {
		if err != nil {
			return err
		}
		if !options.excluded(object.Origin.File, overlay.Root) {
			found.object(object.Root, source{trace: func(n *yaml.Node) api.Place { return api.Place(object.Place(n)) }})
		}
		if limit := r.used.exceeded(); limit != "" {
			return errors.New(limit)
		}
	}
	r.Overlays = append(r.Overlays, found.Objects)
	found.ExternalSecrets, found.ClusterExternalSecrets = nil, nil
	r.add(found)
	// Each overlay of a base meets the base's faults again.
	for _, fault := range found.faults {
		if len(r.faults) < maxErrors && !slices.ContainsFunc(r.faults, func(known *yamldoc.Error) bool { return *known == *fault }) {
			r.faults = append(r.faults, fault)
		}
	}
	return nil
}

func (r *reader) leaveUnbuilt(overlay *kustomize.Overlay, problem *kustomize.Problem) {
	names := map[string]bool{}
	for _, text := range overlay.Texts() {
		if mentionsConsumer(text) {
			for _, name := range namesInText(text) {
				names[name] = true
			}
		}
	}
	why := overlay.Dir + " cannot be built here: " + problem.Why + "; pipe it in: kustomize build " + overlay.Dir + " | secretseed check -f SPEC -"
	r.Unbuilt = append(r.Unbuilt, Unread{Place: api.Place(problem.Place), Why: why, Names: slices.Sorted(maps.Keys(names))})
}

// isOverlays reports whether a file that was found in a folder counts only as far as an overlay uses it.
func (r *reader) isOverlays(f file, repository *kustomize.Repository) bool {
	if f.named {
		return false
	}
	use := repository.UseOf(f.name)
	if use == kustomize.Unlisted && mentionsOperator(f.text) {
		why := "no kustomization lists this file, so it is not judged: if it is deployed in another way, name it as a PATH"
		r.Unbuilt = append(r.Unbuilt, Unread{Place: api.Place{File: f.name, Line: 1}, Why: why})
	}
	return use != kustomize.Unrelated
}
