package specs

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

// The limits on a spec, besides Kubernetes' own.
const (
	maxSpecBytes = 32 << 20
	maxSecrets   = 50_000
	maxKeys      = 1_000
	maxLength    = 4_096
	// maxErrors keeps the report on a large file of the wrong kind short and quick.
	maxErrors = 1_000
)

// longSpec is how many Secrets make a spec long.
const longSpec = 200

// LoadOptions says where a spec is.
type LoadOptions struct {
	// Paths are files, folders (their *.yaml, *.yml and *.json), or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace and Owner, if not empty, override the spec's.
	Namespace, Owner string
	// Long, if not nil, is called at most once, while a long spec is being read that has no error so far. It gets
	// the namespace, which is certain, and the owner, which a later document may still name.
	Long func(namespace, owner string)
}

// Load reads, merges and checks a spec, with no cluster. If the spec is invalid
// or cannot be read, the error is of type [Problems].
func Load(options LoadOptions) (*Spec, error) {
	if len(options.Paths) == 0 {
		return nil, Problems{{Message: "no spec is given: name a file, a folder or -"}}
	}
	l := newLoader()
	l.read(options)
	for _, read := range l.awaitingServers {
		if !l.gaveUp() {
			read()
		}
	}
	l.settle(options)
	l.link()
	l.warnOfUnverified()
	slices.SortStableFunc(l.problems, func(a, b Problem) int {
		return cmp.Or(l.fileOrder[a.File]-l.fileOrder[b.File], a.Line-b.Line, a.Column-b.Column)
	})
	if l.errors >= maxErrors {
		l.problems = append(l.problems, Problem{Message: fmt.Sprintf("stopped after %d errors", maxErrors)})
	}
	if l.errors > 0 {
		return nil, l.problems
	}
	l.spec.Warnings = l.problems
	l.spec.indexMoves()
	return l.spec, nil
}

func newLoader() *loader {
	return &loader{
		spec:      &Spec{byName: map[string]*Secret{}, servers: map[string]*Server{}},
		keys:      map[keyOf]*Key{},
		accounts:  map[account]*Secret{},
		fileOrder: map[string]int{},
		zones:     map[string]*time.Location{},
		schedules: map[scheduleText]*Schedule{},
	}
}

// loader is the state of one call to Load. It holds only the YAML of servers and of the
// Secrets that await one, so the rest can be collected as soon as it has been read.
type loader struct {
	spec             *Spec
	namespace, owner setting
	pauseUntil       setting
	keys             map[keyOf]*Key
	accounts         map[account]*Secret
	unverified       []unverifiedTarget
	uses             []use
	// awaitingServers finishes reading the Secrets that came before the server which they name.
	awaitingServers []func()
	// declared counts Secrets, the invalid ones too, and onServers those that name a server.
	declared, onServers int
	// partial is set if some input was not read: what seems undeclared may be there.
	partial bool

	problems  Problems
	errors    int
	fileOrder map[string]int

	zones     map[string]*time.Location
	schedules map[scheduleText]*Schedule
}

// setting is a value that any document may give, and on which all must agree.
type setting struct {
	value string
	at    Position
}

func (l *loader) add(p Problem) {
	if l.errors >= maxErrors {
		return
	}
	if !p.Warning {
		l.errors++
	}
	p.Secret, p.Key = clip(p.Secret, maxNameLength), clip(p.Key, maxNameLength)
	l.problems = append(l.problems, p)
}

func (l *loader) gaveUp() bool {
	return l.errors >= maxErrors || l.declared > maxSecrets || l.onServers > maxOnServers
}

func (l *loader) read(options LoadOptions) {
	var empties []Problem
	input := yamldoc.Options{Stdin: options.Stdin, MaxBytes: maxSpecBytes, KeepDuplicates: true, LongList: "secrets"}
	for doc, err := range yamldoc.Documents(options.Paths, input) {
		switch {
		case err == nil:
			l.enter(doc.File).document(doc.Root)
		case err.Empty && err.File != yamldoc.Stdin && !slices.Contains(options.Paths, err.File):
			empties = append(empties, l.problemOf(err))
		default:
			l.partial = true
			l.add(l.problemOf(err))
		}
		if namespace := cmp.Or(options.Namespace, l.namespace.value); options.Long != nil && l.declared >= longSpec && l.errors == 0 && namespace != "" {
			options.Long(namespace, cmp.Or(options.Owner, l.owner.value, DefaultOwner))
			options.Long = nil
		}
		if l.gaveUp() {
			l.partial = true
			break
		}
	}
	// A folder may hold a file that is commented out, but not such files alone.
	for _, p := range empties {
		p.Warning = l.declared > 0
		l.add(p)
	}
	if l.declared == 0 && l.errors == 0 {
		l.add(Problem{Position: Position{File: displayName(options.Paths[0])}, Message: "the spec declares no Secret", Warning: true})
	}
}

func displayName(path string) string {
	if path == "-" {
		return yamldoc.Stdin
	}
	return path
}

func (l *loader) enter(file string) scope {
	if l.fileOrder[file] == 0 {
		l.fileOrder[file] = len(l.fileOrder) + 1
	}
	return scope{loader: l, file: file}
}

func (l *loader) problemOf(err *yamldoc.Error) Problem {
	l.enter(err.File)
	return Problem{Position: Position{err.File, err.Line, err.Column}, Message: err.Message}
}

// settle chooses the namespace and the owner.
func (l *loader) settle(options LoadOptions) {
	l.spec.Namespace = cmp.Or(options.Namespace, l.namespace.value, DefaultNamespace)
	l.spec.Owner = cmp.Or(options.Owner, l.owner.value, DefaultOwner)
	for _, err := range []error{checkNamespace(l.spec.Namespace), checkOwner(l.spec.Owner)} {
		if err != nil {
			l.add(Problem{Message: err.Error()})
		}
	}
}

var documentFields = []string{"version", "namespace", "owner", "servers", "secrets", "pauseUntil", "$schema"}

func (s scope) document(root *yaml.Node) {
	if root.Kind == yaml.SequenceNode {
		s.secrets(root.Content)
		return
	}
	if message := otherKindOfDocument(mapping{s, root}); message != "" {
		s.partial = true
		s.errorf(root, "%s", message)
		return
	}
	m, _ := s.mapping(root, "a spec", documentFields)
	if version, _ := m.text("version"); version != "" && version != "1" && version != "1.0" {
		s.errorf(m.get("version"), `"version" must be 1: a spec of a later version needs a later secretseed`)
	}
	m.text("$schema")
	m.setting("namespace", &s.namespace, checkNamespace)
	m.setting("owner", &s.owner, checkOwner)
	m.setting("pauseUntil", &s.pauseUntil, func(text string) (err error) {
		s.spec.PauseUntil, err = parsePause(text)
		return err
	})
	if !yamldoc.IsNull(m.get("servers")) {
		m.readServers()
	}
	if !yamldoc.IsNull(m.get("secrets")) {
		items, _ := m.list("secrets")
		s.secrets(items)
	}
}

func otherKindOfDocument(m mapping) string {
	switch {
	case m.has("secrets"):
		return ""
	case m.has("apiVersion") || m.has("kind"):
		return `this is a Kubernetes manifest, not a spec: a spec is a list of Secrets, or a mapping with "secrets"`
	case m.has("name") && (m.has("data") || m.has("login")):
		return `a spec is a list of Secrets: put "- " before "name", and indent the rest to match`
	}
	return ""
}

func (m mapping) setting(name string, agreed *setting, check func(string) error) {
	value, ok := m.text(name)
	switch {
	case !ok || !m.check(m.get(name), check(value)):
	case agreed.value == "":
		*agreed = setting{value, m.at(m.get(name))}
	case agreed.value != value:
		m.errorf(m.get(name), "%s is %q here and %q at %s: one spec has one %[1]s", name, value, agreed.value, agreed.at)
	}
}

func (s scope) secrets(items []*yaml.Node) {
	if s.declared+len(items) > maxSecrets {
		s.errorf(items[maxSecrets-s.declared], "the spec is over the limit of 50,000 Secrets")
	}
	s.declared += len(items)
	for _, item := range items {
		if s.gaveUp() {
			return
		}
		s.readSecret(item)
	}
}
