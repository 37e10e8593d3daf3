package importer

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/secretseed/secretseed/specs"
)

var (
	plainWord = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_./-]*$`)
	keyword   = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// scalar quotes text unless every YAML reader takes it for a string as it is.
func scalar(text string) string {
	if plainWord.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.QuoteToASCII(text)
}

// valid reports whether text is a spec. Asking the reader spares a second copy of its rules.
func valid(text string) bool {
	_, err := read(text)
	return err == nil
}

func read(text string) (*specs.Spec, error) {
	return specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}
