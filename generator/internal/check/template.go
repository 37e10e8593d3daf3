package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/secretseed/secretseed/generator/internal/check/manifest"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/internal/nearest"
)

// keyName is what the operator accepts after a rewrite. It drops an empty name.
var keyName = regexp.MustCompile(`^[-._\pL\pN]*$`)

const maxKeyLength = 253

// keyNames returns what a dataFrom entry calls its values, after its rewrites.
// complete is false if they cannot all be known.
func (k *checker) keyNames(r *eso.Reference, got eso.Resolved) (names []string, complete bool, p *problem) {
	names = slices.Sorted(maps.Keys(got.Values))
	for _, rewrite := range r.Rewrites {
		if rewrite.Merge != nil {
			return nil, false, unmergeable(r, got)
		}
		if rewrite.Regexp == nil {
			return nil, false, nil
		}
		size, ok := k.compile(rewrite.Regexp.Source)
		if !ok || !k.require(len(rewrite.Regexp.Target) <= maxPatternBytes, patternLimit) {
			return nil, false, nil
		}
		pattern, err := regexp.Compile(rewrite.Regexp.Source)
		if err != nil {
			return nil, false, &problem{Reason: report.ReasonBadReference, Message: "the source of its rewrite is not a regular expression: " + err.Error()}
		}
		for i, name := range names {
			// The search starts again after each match.
			matches := len(pattern.FindAllStringIndex(name, -1))
			if !k.spend(2*size*len(name)*(1+matches) + matches*len(rewrite.Regexp.Target)) {
				return nil, false, nil
			}
			// Truncate, so that a chain of rewrites cannot grow a name without bound. It stays too long to be valid.
			name = pattern.ReplaceAllString(name, rewrite.Regexp.Target)
			names[i] = strings.Clone(name[:min(len(name), 4*maxKeyLength)])
			k.spend(stepsPerName + 4*len(name))
		}
	}
	for _, name := range names {
		if len(name) > maxKeyLength || !keyName.MatchString(name) {
			return nil, false, &problem{Reason: report.ReasonBadReference, Message: fmt.Sprintf("its rewrite gives %.80q, which cannot be a key of a Secret", name)}
		}
	}
	return names, !got.Partial, nil
}

// unmergeable finds a value that a merge cannot take.
func unmergeable(r *eso.Reference, got eso.Resolved) *problem {
	for _, name := range slices.Sorted(maps.Keys(got.Values)) {
		if v := got.Values[name]; v.Known && r.Extract && !eso.IsJSONObject(v.Text) {
			message := eso.KeyName(r.Remote.Key, name) + " holds no JSON object, which a merge needs of every value"
			return &problem{Reason: report.ReasonBadValue, Secret: r.Remote.Key, Key: name, Message: message}
		}
	}
	return nil
}

// templateProblems tries the copy's templates. If complete, names are all
// that they can read. A template may hold a secret, so none is quoted.
// lacking has the fields that they read and that are not among the names.
func templateProblems(templates map[string]string, names []string, complete bool) (problems []*problem, lacking []string) {
	slices.Sort(names)
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		tree := parse.New(key)
		tree.Mode = parse.SkipFuncCheck
		if _, err := tree.Parse(templates[key], "", "", map[string]*parse.Tree{}); err != nil {
			problems = append(problems, &problem{Reason: report.ReasonBadTemplate, Message: fmt.Sprintf("the template for %q is not a valid Go template", key)})
			continue
		}
		missing := slices.DeleteFunc(fieldsRead(nil, tree.Root), func(name string) bool {
			_, found := slices.BinarySearch(names, name)
			return found || strings.Contains(name, manifest.Placeholder)
		})
		if lacking = append(lacking, missing...); complete && len(missing) > 0 {
			p := &problem{Reason: report.ReasonBadTemplate, Key: missing[0]}
			p.Message = fmt.Sprintf("the template for %q reads .%s, and there is only %s", key, p.Key, eso.Enumerate(names))
			p.Nearest, _ = nearest.Match(p.Key, names)
			problems = append(problems, p)
		}
	}
	return problems, lacking
}

// fieldsRead adds to names the fields that a template reads whatever their values are.
func fieldsRead(names []string, nodes ...parse.Node) []string {
	for _, node := range nodes {
		switch n := node.(type) {
		case *parse.FieldNode:
			names = append(names, n.Ident[0])
		case *parse.ListNode:
			names = fieldsRead(names, n.Nodes...)
		case *parse.ActionNode:
			names = fieldsRead(names, n.Pipe)
		case *parse.IfNode:
			names = fieldsRead(names, n.Pipe)
		case *parse.WithNode:
			names = fieldsRead(names, n.Pipe)
		case *parse.RangeNode:
			names = fieldsRead(names, n.Pipe)
		case *parse.PipeNode:
			for _, command := range n.Cmds {
				names = fieldsRead(names, evaluated(command.Args)...)
			}
		}
	}
	return names
}

// evaluated leaves out the arguments that `and` and `or` may never look at.
func evaluated(args []parse.Node) []parse.Node {
	if function, ok := args[0].(*parse.IdentifierNode); ok && (function.Ident == "and" || function.Ident == "or") {
		return args[:min(2, len(args))]
	}
	return args
}
