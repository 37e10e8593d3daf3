package yamldoc

import (
	"go.yaml.in/yaml/v3"
)

const (
	maxDepth = 200
	tooDeep  = "the nesting is over the limit of 200 levels"

	// maxAliased limits, in nodes, what aliases add to all the input and what
	// anchors keep in memory. Long text counts as one node for each bytesPerNode.
	maxAliased     = 2_000_000
	bytesPerNode   = 16
	nodesPerAnchor = 8
)

// extent is how large a node is with its aliases expanded.
type extent struct{ nodes, depth int }

// expander replaces aliases and merge keys in place, within the limits.
type expander struct {
	keepDuplicates bool
	aliased        *int
	// anchors holds the anchored nodes that are done.
	anchors map[*yaml.Node]extent
}

func (x *expander) document(root *yaml.Node) (*yaml.Node, *Error) {
	root, _, err := x.node(root, 1)
	if err == nil && root.Kind == yaml.ScalarNode {
		return nil, errorAt(root, "this is plain text, not a YAML or JSON mapping or list: is it the right file?")
	}
	return root, err
}

func (x *expander) node(n *yaml.Node, depth int) (*yaml.Node, extent, *Error) {
	if n.Kind == yaml.AliasNode {
		return x.alias(n, depth)
	}
	size := extent{nodes: 1 + len(n.Value)/bytesPerNode, depth: 1}
	if depth > maxDepth {
		return nil, size, errorAt(n, tooDeep)
	}
	for i, child := range n.Content {
		expanded, inner, err := x.node(child, depth+1)
		if err != nil {
			return nil, size, err
		}
		n.Content[i] = expanded
		size = extent{size.nodes + inner.nodes, max(size.depth, inner.depth+1)}
	}
	if n.Kind == yaml.MappingNode {
		if err := x.mapping(n); err != nil {
			return nil, size, err
		}
	}
	if n.Anchor != "" {
		x.anchors[n] = size
		return n, size, x.spend(n, size.nodes+nodesPerAnchor)
	}
	return n, size, nil
}

func (x *expander) alias(n *yaml.Node, depth int) (*yaml.Node, extent, *Error) {
	size, done := x.anchors[n.Alias]
	switch {
	case !done:
		return nil, size, errorAt(n, "this alias is inside its own anchor, or its anchor is in a document that has an error")
	case depth+size.depth-1 > maxDepth:
		return nil, size, errorAt(n, tooDeep)
	}
	return n.Alias, size, x.spend(n, size.nodes)
}

func (x *expander) spend(n *yaml.Node, nodes int) *Error {
	*x.aliased += nodes
	if limit := TooAliased(*x.aliased); limit != "" {
		return errorAt(n, "%s", limit)
	}
	return nil
}

// TooAliased names the limit if a count of [Options].Aliased is over it, after which nothing more can be read.
func TooAliased(count int) string {
	if count <= maxAliased {
		return ""
	}
	return "anchors and aliases expand to over the limit of 2 million fields and values"
}

func (x *expander) mapping(n *yaml.Node) *Error {
	merges := false
	for i := 0; i < len(n.Content); i += 2 {
		switch key := n.Content[i]; key.Kind {
		case yaml.MappingNode:
			return errorAt(n, unquotedBraces)
		case yaml.SequenceNode:
			return errorAt(key, "a list stands where the name of a field should be")
		default:
			merges = merges || isMerge(key)
		}
	}
	if !x.keepDuplicates {
		if err := checkDuplicates(n); err != nil {
			return err
		}
	}
	if merges {
		return merge(n)
	}
	return nil
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

func checkDuplicates(n *yaml.Node) *Error {
	lines := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if first, seen := lines[key.Value]; seen && !isMerge(key) {
			return errorAt(key, "this field is given twice (first on line %d): is a --- or a dash missing?", first)
		}
		lines[key.Value] = key.Line
	}
	return nil
}

// merge keeps a mapping's own fields, then adds those it lacks from each merged mapping in turn.
func merge(n *yaml.Node) *Error {
	var own, sources []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		switch key, value := n.Content[i], n.Content[i+1]; {
		case !isMerge(key):
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	n.Content = nil
	// A key that one mapping gives twice stays twice, for KeepDuplicates.
	givenBy := map[string]int{}
	for rank, source := range append([]*yaml.Node{{Kind: yaml.MappingNode, Content: own}}, sources...) {
		if source.Kind != yaml.MappingNode {
			return errorAt(n, `"<<" takes a mapping, or a list of mappings`)
		}
		for i := 0; i < len(source.Content); i += 2 {
			if first, given := givenBy[source.Content[i].Value]; !given || first == rank {
				givenBy[source.Content[i].Value] = rank
				n.Content = append(n.Content, source.Content[i:i+2]...)
			}
		}
	}
	return nil
}
