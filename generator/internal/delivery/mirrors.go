package delivery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// A mirror is a copy that Reflector or kubernetes-replicator keeps. It has no status
// to read, so it counts as synced when it has the very bytes of the new value.

// The tools, as a stored copy names them. No ExternalSecret can have such a name.
const (
	reflector  = "Reflector"
	replicator = "Replicator"
)

func isMirrorTool(consumer string) bool { return consumer == reflector || consumer == replicator }

// Their annotations on a source.
const (
	reflectionAllowed   = "reflector.v1.k8s.emberstack.com/reflection-allowed"
	reflectionAuto      = "reflector.v1.k8s.emberstack.com/reflection-auto-enabled"
	replicationAllowed  = "replicator.v1.mittwald.de/replication-allowed"
	replicateTo         = "replicator.v1.mittwald.de/replicate-to"
	replicateToMatching = "replicator.v1.mittwald.de/replicate-to-matching"
)

// Their annotations on a mirror. One that kubernetes-replicator has pushed does not name its source.
const (
	reflects          = "reflector.v1.k8s.emberstack.com/reflects"
	replicateFrom     = "replicator.v1.mittwald.de/replicate-from"
	replicatedVersion = "replicator.v1.mittwald.de/replicated-from-version"
)

// mirrorAnnotations picks those that let a tool mirror the Secret. It is nil for most.
func mirrorAnnotations(all map[string]string) map[string]string {
	var picked map[string]string
	for _, name := range []string{reflectionAllowed, reflectionAuto, replicationAllowed, replicateTo, replicateToMatching} {
		if text, ok := all[name]; ok {
			if picked == nil {
				picked = map[string]string{}
			}
			picked[name] = text
		}
	}
	return picked
}

// mirroredSecret is one of our Secrets that a tool may mirror.
type mirroredSecret struct {
	name, tool string
	// source is nil if the pass has not read it.
	source *Source
	// anyName is true if its mirrors are made by people, who choose their names.
	anyName bool
}

func (m mirroredSecret) mayBePushed() bool {
	return m.tool == replicator || m.source != nil && asksForPush(m.source.Annotations)
}

func asksForPush(annotations map[string]string) bool {
	_, byName := annotations[replicateTo]
	_, byLabel := annotations[replicateToMatching]
	return byName || byLabel
}

// mirroring reads a source's annotations. The tool is empty if none may mirror it.
func mirroring(annotations map[string]string) (tool string, anyName bool) {
	switch {
	case isTrue(annotations[reflectionAllowed]):
		return reflector, !isTrue(annotations[reflectionAuto])
	case isTrue(annotations[replicationAllowed]):
		return replicator, true
	case asksForPush(annotations):
		return replicator, false
	}
	return "", false
}

// findMirrored returns the Secrets of a change that are mirrored, and its other recorded copies.
// One that was mirrored when the change began stays so, since pods outlive the annotations.
func findMirrored(change *Change, sources map[string]*Source) (mirrored []mirroredSecret, copies []state.Copy) {
	found := map[string]mirroredSecret{}
	for _, c := range change.Copies {
		if c.Namespace == "" {
			found[c.Name] = mirroredSecret{name: c.Name, tool: c.Consumer, source: sources[c.Name], anyName: true}
		} else {
			copies = append(copies, c)
		}
	}
	for name, keys := range change.Keys {
		if source := sources[name]; source != nil && len(keys) > 0 {
			if tool, anyName := mirroring(source.Annotations); tool != "" {
				found[name] = mirroredSecret{name: name, tool: tool, source: source, anyName: anyName}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		mirrored = append(mirrored, found[name])
	}
	return mirrored, copies
}

// mirrorRecords is what findMirrored is given the next time.
func mirrorRecords(mirrored []mirroredSecret) []state.Copy {
	var records []state.Copy
	for _, m := range mirrored {
		records = append(records, state.Copy{Consumer: m.tool, Name: m.name})
	}
	return records
}

// mirror is a Secret of another namespace, as the API server gives it.
type mirror struct {
	Metadata  kube.Meta         `json:"metadata"`
	Immutable bool              `json:"immutable"`
	Data      map[string][]byte `json:"data"`
}

// pushed reports whether kubernetes-replicator made it, from a Secret of the same name.
func (m *mirror) pushed() bool {
	return m.Metadata.Annotations[replicatedVersion] != "" && m.Metadata.Annotations[replicateFrom] == ""
}

// origin names the Secret of our namespace that it mirrors, and the tool. Both are empty if it is no mirror of ours.
func (m *mirror) origin(namespace string) (secret, tool string) {
	annotations := m.Metadata.Annotations
	if name, ok := strings.CutPrefix(strings.TrimSpace(annotations[reflects]), namespace+"/"); ok {
		return name, reflector
	}
	if name, ok := strings.CutPrefix(annotations[replicateFrom], namespace+"/"); ok {
		return name, replicator
	}
	if m.pushed() && m.Metadata.Namespace != namespace {
		return m.Metadata.Name, replicator
	}
	return "", ""
}

// mirrorSearch is what has been read of the mirrors.
type mirrorSearch struct {
	namespace string
	// now is the API server's time after the search.
	now time.Time
	// found has the mirrors by the name of our Secret, and failed the error in reading them.
	found  map[string][]*mirror
	failed map[string]error
	// indexError is that of listing the metadata of all Secrets, which alone finds a mirror with another name.
	indexError error
}

var allSecrets = kube.Collection{Path: kube.CorePath, Resource: "secrets"}

// readMirrors makes no request unless a changed Secret is mirrored. It reads the values only of
// Secrets that have a mirror's name, and does not ask again for what it was denied.
func (t *tracker) readMirrors(ctx context.Context) {
	ours := map[string]bool{}
	for _, p := range t.changes {
		for _, m := range p.mirrored {
			ours[m.name] = true
		}
	}
	if len(ours) == 0 {
		return
	}
	last := t.mirrors
	s := mirrorSearch{namespace: t.scope.Namespace, found: map[string][]*mirror{}, failed: map[string]error{}, indexError: last.indexError}
	names := s.mirrorNames(ctx, t.cluster, ours)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		err := last.failed[name]
		if !Denied(err) {
			err = s.read(ctx, t.cluster, name, ours)
		}
		for secret := range names[name] {
			if err != nil {
				s.failed[secret] = err
			}
		}
	}
	s.now = t.cluster.ServerTime()
	t.mirrors = s
}

// mirrorNames returns, by the name of a mirror, our Secrets that it may be of. If
// they cannot be looked up, they are taken to have the names of their sources.
func (s *mirrorSearch) mirrorNames(ctx context.Context, cluster *kube.Client, ours map[string]bool) map[string]map[string]bool {
	names := map[string]map[string]bool{}
	add := func(name, secret string) {
		if names[name] == nil {
			names[name] = map[string]bool{}
		}
		names[name][secret] = true
	}
	if !Denied(s.indexError) {
		index := allSecrets
		index.OnlyMetadata = true
		_, _, s.indexError = kube.ListObjects(ctx, cluster, index, func(m *mirror) bool {
			if secret, _ := m.origin(s.namespace); ours[secret] {
				add(m.Metadata.Name, secret)
			}
			return false
		})
	}
	if s.indexError != nil {
		for secret := range ours {
			add(secret, secret)
		}
	}
	return names
}

// read finds the mirrors of one name, in all namespaces. RBAC can grant that for the name alone.
func (s *mirrorSearch) read(ctx context.Context, cluster *kube.Client, name string, ours map[string]bool) error {
	named, err := kube.ListAll[mirror](ctx, cluster, allSecrets.Named(name))
	for _, m := range named {
		if secret, _ := m.origin(s.namespace); ours[secret] {
			s.found[secret] = append(s.found[secret], m)
		}
	}
	return err
}

func (s *mirrorSearch) errors() []error {
	return append(slices.Collect(maps.Values(s.failed)), s.indexError)
}

// copies returns the mirrors of the keys that a change affects.
func (s *mirrorSearch) copies(p *progress) []Copy {
	var copies []Copy
	for _, of := range p.mirrored {
		for _, m := range s.found[of.name] {
			_, tool := m.origin(s.namespace)
			if m.pushed() && !of.mayBePushed() {
				continue // It mirrors a namesake in another namespace.
			}
			sync := s.sync(m, tool, of.source, p.Keys[of.name])
			for _, key := range p.Keys[of.name] {
				copies = append(copies, Copy{
					Secret: of.name, Key: key, KeyInCopy: key, Plain: true,
					Consumer: report.Object{Name: tool}, Namespace: m.Metadata.Namespace, Name: m.Metadata.Name, Sync: sync,
				})
			}
		}
	}
	return copies
}

func (s *mirrorSearch) sync(m *mirror, tool string, source *Source, keys []string) *eso.Sync {
	sync := &eso.Sync{State: report.ConsumerStale, Why: tool + " has not brought the new value to this mirror", Immutable: m.Immutable}
	if m.Immutable {
		sync.Frozen, sync.Renewal = "this mirror is immutable", "replace it with one that has another name"
		sync.State, sync.Why = report.ConsumerFrozen, sync.Frozen
	}
	differs := func(key string) bool { return !source.Values[key].Equal(state.NewValue(m.Data[key])) }
	if source != nil && !slices.ContainsFunc(keys, differs) {
		sync.State, sync.Why, sync.At = report.ConsumerSynced, "", cmp.Or(m.Metadata.Written(), s.now)
	}
	return sync
}

// unseen has a holder for each Secret whose mirrors could not all be read.
func (s *mirrorSearch) unseen(namespace string, mirrored []mirroredSecret) []report.Holder {
	var holders []report.Holder
	for _, m := range mirrored {
		var release string
		switch err := s.failed[m.name]; {
		case mayPass(err) || mayPass(s.indexError):
			release = "the next pass tries again"
		case m.anyName && s.indexError != nil:
			release = "they may have any name, so run revoke as someone who may list the Secrets of all namespaces"
		case err != nil:
			release = fmt.Sprintf("grant list on secrets with resourceNames: [%s] in a ClusterRole, or run revoke as someone who has that right", m.name)
		default:
			continue
		}
		why := fmt.Sprintf("%s may mirror it, and the mirrors could not be read, so their pods may hold the old value: %s", m.tool, release)
		holders = append(holders, report.Holder{Kind: report.KindSecret, Namespace: namespace, Name: m.name, Why: why})
	}
	return holders
}
