package specs

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"text/template/parse"
)

const (
	opIndent  = "indent"
	opNindent = "nindent"
	maxIndent = 100
)

// indentation reads `indent N VALUE`, the one function that takes a number.
func (p *templateParser) indentation(name string, words []parse.Node, piped []expression, depth int) (expression, error) {
	misuse := fmt.Errorf("%s takes a number of spaces from 0 to %d and one value, as in .pem | %[1]s 4", name, maxIndent)
	if len(words) == 0 || len(words)+len(piped) != 2 {
		return expression{}, misuse
	}
	spaces, err := strconv.Atoi(words[0].String())
	if err != nil || spaces < 0 || spaces > maxIndent {
		return expression{}, misuse
	}
	if len(piped) == 0 {
		operand, err := p.operand(words[1], depth)
		if err != nil {
			return expression{}, err
		}
		piped = []expression{operand}
	}
	return expression{op: name, text: string(bytes.Repeat([]byte(" "), spaces)), args: piped}, nil
}

// indent works as Helm's does: margin goes at the start, and after every line break.
func indent(op, margin string, in []byte) ([]byte, error) {
	if len(in)+bytes.Count(in, []byte("\n"))*len(margin) > maxValueBytes {
		return nil, errTooLarge
	}
	out := bytes.ReplaceAll(append([]byte("\n"), in...), []byte("\n"), []byte("\n"+margin))
	if op == opIndent {
		return out[1:], nil
	}
	return out, nil
}

var endsInMargin = regexp.MustCompile(`\n( +)$`)

// checkTemplateInput warns of PEM on an indented line, of which only the first line would be indented.
func (s scope) checkTemplateInput(u use, input *Key) {
	if isPEM := input.Type.rules().isPEM; isPEM == nil || !isPEM(input) {
		return
	}
	parts := u.key.Template.parts
	for i := 1; i < len(parts); i++ {
		if parts[i].op != opKey || parts[i].ref != u.ref || parts[i-1].op != opText {
			continue
		}
		if margin := endsInMargin.FindStringSubmatch(parts[i-1].text); margin != nil {
			s.warnAt(u.at, "%s has many lines, and only the first would be indented: write {{- key %s | nindent %d }}", u.ref, quote(u.ref.String()), len(margin[1]))
			return
		}
	}
}
