// Package manifest finds External Secrets Operator's objects in a repository as it
// stands: among unrelated files, in overlays, in charts that have not been rendered, and in values.
//
// Manifests may hold Secrets, so no message from this package quotes a value.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/internal/yamldoc"
)

// maxErrors ends the reading of input that is plainly something else.
const maxErrors = 50

// Options says what to read.
type Options struct {
	// Paths are files, folders with all that is in them, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Exclude has patterns for the files and folders to leave out.
	Exclude []string
	// DefaultNamespace is that of an object that names none. It may be empty.
	DefaultNamespace string
}

// Set is what the files hold.
type Set struct {
	api.Objects
	// Skipped has the files that gave nothing, and are worth a warning.
	Skipped []*yamldoc.Error
	// Barren has the files that were named, and have no Kubernetes object.
	Barren []*yamldoc.Error
	// Unread has the consumers that cannot be made out until they are rendered.
	Unread []Unread
	// Unbuilt has the Kustomize folders that cannot be built, the files that none uses, and the
	// patches of Flux and Argo CD. Their Why is a whole message.
	Unbuilt []Unread
	// Overlays has the objects of each Kustomize overlay. All but its consumers are in Objects too.
	Overlays []api.Objects
	// Properties says where the property of an overlay's reference is written, which may be far from its key.
	Properties map[*api.RemoteRef]api.Place
}

// Unread is a consumer in a template or in values, of which only the text is known.
type Unread struct {
	Place api.Place
	Why   string
	// Names are the values of its fields called name. That of its store is among them, if it is literal.
	Names []string
}

// Read returns an error, with a line for each fault, if one of the operator's objects is broken.
func Read(options Options) (*Set, error) {
	r := &reader{Set: Set{Properties: map[*api.RemoteRef]api.Place{}}, namespace: options.DefaultNamespace}
	repository, err := r.buildOverlays(options)
	if err != nil {
		return nil, err
	}
	for f, err := range files(options) {
		if err != nil {
			r.faults = append(r.faults, err)
		} else if !r.isOverlays(f, repository) {
			r.file(f)
		}
		if limit := r.used.exceeded(); limit != "" {
			return nil, &yamldoc.Error{File: f.name, Message: limit}
		}
		if len(r.faults) >= maxErrors {
			break
		}
	}
	// A broken file that is all there is to check is no stray.
	if len(r.ExternalSecrets)+len(r.ClusterExternalSecrets)+len(r.Unread)+len(r.Overlays) == 0 {
		r.faults = append(r.faults, r.strayFaults...)
	}
	return &r.Set, r.failure()
}

type reader struct {
	Set
	namespace string
	used      usage
	faults    []*yamldoc.Error
	// strayFaults are those of files that were named, but have none of the operator's objects.
	strayFaults []*yamldoc.Error
}

func (r *reader) failure() error {
	var errs []error
	templated := false
	for _, err := range r.faults[:min(len(r.faults), maxErrors)] {
		errs, templated = append(errs, err), templated || strings.Contains(err.Message, "{{")
	}
	if len(errs) == maxErrors {
		errs = append(errs, fmt.Errorf("stopped after %d faults", maxErrors))
	}
	if templated {
		errs = append(errs, errors.New(HelmAdvice+", or leave the file out with --exclude"))
	}
	return errors.Join(errs...)
}

// file takes the objects of one file. Only one that has an object of the operator's can be at fault.
func (r *reader) file(f file) {
	if f.unreadable != nil {
		r.Skipped = append(r.Skipped, f.unreadable)
		return
	}
	relevant := mentionsOperator(f.text)
	if !relevant && !f.named && len(f.text) > 0 && !bytes.Contains(f.text, []byte("Role")) && !bytes.Contains(f.text, []byte("Namespace")) {
		return
	}
	found := r.finder(f.name)
	if !f.inChart {
		found.plain(f.text)
	}
	if f.inChart || len(found.faults) > 0 && usesHelm(f.text) {
		found = r.finder(f.name)
		found.separately(string(f.text), source{file: f.name}, true)
	}
	r.add(found)
	switch {
	case relevant || found.misnamed:
		r.faults = append(r.faults, found.faults...)
	case len(found.faults) > 0 && f.named:
		r.strayFaults, r.Skipped = append(r.strayFaults, found.faults...), append(r.Skipped, found.faults[0])
	case found.empty != nil && (f.named || len(f.text) == 0):
		// A render that fails leaves such a file.
		r.Skipped = append(r.Skipped, found.empty)
	case f.named && !found.hasObject:
		r.Barren = append(r.Barren, &yamldoc.Error{File: f.name, Message: "the file holds no Kubernetes object"})
	}
}

func (r *reader) finder(file string) *finder {
	return &finder{file: file, namespace: r.namespace, used: &r.used, properties: r.Properties}
}

func (r *reader) add(found *finder) {
	r.ExternalSecrets = append(r.ExternalSecrets, found.ExternalSecrets...)
	r.ClusterExternalSecrets = append(r.ClusterExternalSecrets, found.ClusterExternalSecrets...)
	r.Stores = append(r.Stores, found.Stores...)
	r.Namespaces = append(r.Namespaces, found.Namespaces...)
	r.Roles = append(r.Roles, found.Roles...)
	r.Bindings = append(r.Bindings, found.Bindings...)
	r.Unread = append(r.Unread, found.unread...)
	r.Unbuilt = append(r.Unbuilt, found.unbuilt...)
}

var (
	operatorLine = regexp.MustCompile(`(?i)^[^#]*(kind["']?\s*:\s*["']?(Cluster)?(ExternalSecret|SecretStore)\b|apiVersion["']?\s*:\s*["']?external-secret|secretStoreRef["']?\s*:)`)
	consumerWord = regexp.MustCompile(`(?im)^[^#\n]*(kind["']?\s*:\s*["']?(Cluster)?ExternalSecret\b|secretStoreRef["']?\s*:)`)
)

// mentionsOperator reports whether text, which need not parse, seems to have one of the operator's objects.
func mentionsOperator(text []byte) bool {
	if bytes.IndexByte(text, 0) >= 0 {
		text = bytes.ReplaceAll(text, []byte{0}, nil) // It may be UTF-16.
	}
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, []byte("ecret")) && operatorLine.Match(line) {
			return true
		}
	}
	return false
}

// mentionsConsumer is mentionsOperator for consumers alone.
func mentionsConsumer(text string) bool {
	for line := range strings.Lines(text) {
		if strings.Contains(line, "ecret") && consumerWord.MatchString(line) {
			return true
		}
	}
	return false
}
