package check

import (
	"fmt"
	"regexp/syntax"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// A small input can ask for much work, since references, keys, rewrites and namespaces
// multiply. So the work is counted in steps, each about one comparison or one byte kept.
const (
	maxSteps = 400_000_000

	stepsPerName        = 100
	stepsPerFinding     = 4000
	stepsPerInstruction = 50

	maxPatternBytes  = 1024
	maxTemplateBytes = 1 << 20
	// maxPathOperators limits those parts of a JSON path of which each can double the value.
	maxPathOperators = 12
)

// budget is the work that one check has done.
type budget struct {
	steps int
	// exceeded names the limit at which the check has stopped. It is empty until then.
	exceeded string
	// found has the patterns of find that were paid for. The catalog remembers what they match.
	found map[string]bool
}

// spend reports whether the check may take that many more steps.
func (b *budget) spend(steps int) bool {
	b.steps += steps
	return b.require(b.steps <= maxSteps, "the work is over the limit of 400 million steps: check fewer manifests at a time")
}

// require stops the check unless ok, and reports whether it goes on.
func (b *budget) require(ok bool, limit string) bool {
	if !ok && b.exceeded == "" {
		b.exceeded = limit
	}
	return b.exceeded == ""
}

func (b *budget) stopped() bool { return b.exceeded != "" }

var patternLimit = fmt.Sprintf("a regular expression, a rewrite's target or a property is over the limit of %d bytes", maxPatternBytes)

// compile pays for compiling a pattern, and returns the steps that it takes for each byte that it reads.
func (b *budget) compile(pattern string) (size int, ok bool) {
	if !b.require(len(pattern) <= maxPatternBytes, patternLimit) {
		return 0, false
	}
	// Whoever uses a broken pattern reports it.
	if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil {
		if program, err := syntax.Compile(tree.Simplify()); err == nil {
			size = len(program.Inst)
		}
	}
	return size, b.spend(size*stepsPerInstruction + len(pattern))
}

// resolve pays for looking a reference up among that many Secrets.
func (b *budget) resolve(ref *eso.Reference, secrets int) bool {
	switch {
	case ref.Find == nil:
		property, operators := ref.Remote.Property, 0
		for _, operator := range []string{"@", "[", "{", ","} {
			operators += strings.Count(property, operator)
		}
		return b.require(len(property) <= maxPatternBytes, patternLimit) &&
			b.require(operators <= maxPathOperators, "a JSON path is over the limit of 12 modifiers, brackets and commas") &&
			b.spend(stepsPerName<<operators)
	case ref.Find.Name == nil || b.found[ref.Find.Name.Regexp]:
		return b.spend(stepsPerName)
	}
	b.found[ref.Find.Name.Regexp] = true
	size, ok := b.compile(ref.Find.Name.Regexp)
	return ok && b.spend(size*secrets)
}

// admit pays for trying a store's conditions on one namespace.
func (b *budget) admit(store *api.Store) bool {
	for _, condition := range store.Spec.Conditions {
		b.spend(1 + len(condition.Namespaces))
		for _, pattern := range condition.NamespaceRegexes {
			b.compile(pattern)
		}
		b.spend(selectorSteps(condition.NamespaceSelector))
	}
	return b.spend(stepsPerName)
}

// choose pays for finding, among that many namespaces, those that a ClusterExternalSecret selects.
func (b *budget) choose(parent *api.ClusterExternalSecret, namespaces int) bool {
	steps := selectorSteps(parent.Spec.NamespaceSelector)
	for i := range parent.Spec.NamespaceSelectors {
		steps += selectorSteps(&parent.Spec.NamespaceSelectors[i])
	}
	return b.spend(steps * namespaces)
}

func selectorSteps(selector *api.Selector) int {
	if selector == nil {
		return 0
	}
	steps := stepsPerName * (1 + len(selector.MatchLabels) + len(selector.MatchExpressions)) / 4
	for _, expression := range selector.MatchExpressions {
		steps += len(expression.Values)
	}
	return steps
}

// parse pays for trying a template that can read that many names.
func (b *budget) parse(template string, names int) bool {
	// The parser looks each variable up among all the earlier ones.
	variables := strings.Count(template, "$")
	return b.require(len(template) <= maxTemplateBytes, "a template is over the limit of 1 MiB") && b.spend(4*len(template)+variables*variables/4+4*names)
}
