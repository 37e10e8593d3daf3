package specs

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// scope is the part of a spec that is being read: a file, a Secret in it, or a key of that.
type scope struct {
	*loader
	file string
	// secret and key are nil outside one.
	secret *Secret
	key    *Key
	// hasCheckedCA is true while the fields of a server are read once more, for a Secret that names it.
	hasCheckedCA bool
}

// scopeOf is for the checks that run once the YAML is gone. key may be nil.
func (l *loader) scopeOf(secret *Secret, key *Key) scope {
	return scope{loader: l, file: secret.Position.File, secret: secret, key: key}
}

func (s scope) at(n *yaml.Node) Position { return Position{s.file, n.Line, n.Column} }

func (s scope) problem(at Position, warning bool, message string) {
	p := Problem{Position: at, Message: message, Warning: warning}
	if s.secret != nil {
		p.Secret = s.secret.Name
	}
	if s.key != nil {
		p.Key = s.key.Name
	}
	s.add(p)
}

func (s scope) errorAt(at Position, format string, args ...any) {
	s.problem(at, false, fmt.Sprintf(format, args...))
}

func (s scope) warnAt(at Position, format string, args ...any) {
	s.problem(at, true, fmt.Sprintf(format, args...))
}

func (s scope) errorf(n *yaml.Node, format string, args ...any) { s.errorAt(s.at(n), format, args...) }

func (s scope) warnf(n *yaml.Node, format string, args ...any) { s.warnAt(s.at(n), format, args...) }

// check reports err, if there is one, and returns whether all is well.
func (s scope) check(n *yaml.Node, err error) bool {
	if err != nil {
		s.errorf(n, "%v", err)
	}
	return err == nil
}
