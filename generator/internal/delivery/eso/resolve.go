package eso

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/internal/nearest"
)

// This file follows the Kubernetes provider of External Secrets Operator.

const fetchMetadata = "Fetch"

// problem is a finding that does not yet have its place and its consumer.
type problem = report.Finding

// Resolved is what a reference gives the operator.
type Resolved struct {
	// Values holds what an extract or a find gives, by name.
	Values map[string]value
	// Partial is true when there may be more names than values has.
	Partial bool
}

// Resolve tries a reference as the operator would, but for the store's part in it.
func (c *Catalog) Resolve(ref *Reference) (Resolved, *problem) {
	if ref.Find != nil {
		return c.resolveFind(ref)
	}
	s := c.Secrets[ref.Remote.Key]
	if s == nil {
		return Resolved{}, c.undeclaredSecret(ref)
	}
	key, path := s.split(ref)
	if p := s.lacks(key); p != nil {
		return Resolved{}, p
	}
	got, p := c.take(s, ref, key, path)
	if p != nil {
		return Resolved{}, p
	}
	for _, name := range slices.Sorted(maps.Keys(got.Values)) {
		if !decodes(ref.Remote.DecodingStrategy, got.Values[name]) {
			return Resolved{}, badValue(s, name, "is not "+ref.Remote.DecodingStrategy+", which decodingStrategy asks for")
		}
		if ref.Remote.NullBytePolicy == "Fail" && strings.ContainsRune(got.Values[name].Text, 0) {
			return Resolved{}, badValue(s, name, "may hold a NUL byte, which nullBytePolicy: Fail refuses")
		}
	}
	return got, nil
}

// someJSON stands for any JSON object: none can be decoded as base64.
var someJSON = value{Text: "{}", Known: true}

func (c *Catalog) take(s *Secret, ref *Reference, key, path string) (Resolved, *problem) {
	whole := c.value(s, key)
	switch {
	case ref.Remote.MetadataPolicy == fetchMetadata:
		return Resolved{Partial: true}, c.lacksMetadata(s, ref)
	case ref.Extract && key == "":
		values := map[string]value{}
		for _, name := range s.keys() {
			values[name] = c.value(s, name)
		}
		return Resolved{Values: values}, nil
	case ref.Extract:
		return extractObject(s, key, whole)
	case key == "":
		whole = someJSON
	case path != "" && whole.Known:
		part := gjson.Get(whole.Text, path)
		if !part.Exists() {
			return Resolved{}, badValue(s, key, fmt.Sprintf("holds no JSON with the path %q", path))
		}
		whole.Text = part.String()
	}
	return Resolved{Values: map[string]value{key: whole}}, nil
}

func extractObject(s *Secret, key string, v value) (Resolved, *problem) {
	if !v.Known {
		return Resolved{Partial: true}, nil
	}
	if !IsJSONObject(v.Text) {
		return Resolved{}, badValue(s, key, "holds no JSON object, which extract needs of a property: use data for one key")
	}
	// The names are part of a secret value, so they stay out of the result and its messages.
	return Resolved{Partial: true}, nil
}

// IsJSONObject reports whether the operator could take the text apart into keys.
func IsJSONObject(text string) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal([]byte(text), &fields) == nil
}

func (c *Catalog) resolveFind(ref *Reference) (Resolved, *problem) {
	found, err := c.find(ref.Find)
	if err != nil {
		return Resolved{}, &problem{Reason: report.ReasonBadReference, Message: "find cannot work: " + err.Error()}
	}
	values := map[string]value{}
	for _, s := range found {
		if s.exists() {
			values[s.Name] = someJSON
		}
	}
	switch {
	case len(found) == 0:
		return Resolved{}, &problem{Reason: report.ReasonNoMatch, Message: describeFind(ref.Find) + " matches no Secret of the spec"}
	case len(values) == 0:
		return Resolved{}, found[0].lacks("")
	case !decodes(ref.Find.DecodingStrategy, someJSON):
		return Resolved{}, &problem{Reason: report.ReasonBadReference, Message: "find gives each Secret as JSON, which its decodingStrategy cannot decode"}
	}
	return Resolved{Values: values}, nil
}

func decodes(strategy string, v value) bool {
	var err error
	switch {
	case !v.Known:
	case strategy == "Base64":
		_, err = base64.StdEncoding.DecodeString(v.Text)
	case strategy == "Base64URL":
		_, err = base64.URLEncoding.DecodeString(v.Text)
	}
	return err == nil
}

// lacks says why s cannot give the key, or, if that is empty, anything at all.
func (s *Secret) lacks(key string) *problem {
	p := &problem{Secret: s.Name, Key: key}
	name := KeyName(s.Name, key)
	switch {
	case s.exists() && (key == "" || s.Has(key)):
		return nil
	case slices.Contains(s.Waiting, key), key == "" && len(s.Waiting) > 0 && len(s.Waiting) == len(s.declaredKeys()):
		p.Reason, p.Message = report.ReasonWaiting, name+" is waiting for a value that another system issues"
	case s.Declared == nil && !s.exists():
		p.Reason, p.Message = report.ReasonUndeclaredSecret, fmt.Sprintf("Secret %q does not exist", s.Name)
	case key == "" || s.Declares(key):
		p.Reason, p.Message = report.ReasonNotCreated, name+" does not exist yet: run apply"
	default:
		keys := s.declaredKeys()
		if keys == nil {
			keys = s.keys()
		}
		p.Reason = report.ReasonUndeclaredKey
		p.Message = fmt.Sprintf("%s has no key %q, only %s", s.Name, key, Enumerate(keys))
		p.Nearest, _ = nearest.Match(key, keys)
	}
	return p
}

func (c *Catalog) undeclaredSecret(ref *Reference) *problem {
	name := ref.Remote.Key
	if name == "" {
		return &problem{Reason: report.ReasonBadReference, Message: "the entry names no Secret: its key is empty"}
	}
	p := &problem{Reason: report.ReasonUndeclaredSecret, Secret: name, Nearest: c.suggest(name)}
	if ref.Remote.MetadataPolicy != fetchMetadata {
		p.Key = ref.Remote.Property
	}
	p.Message = fmt.Sprintf("Secret %q is not in the spec", name)
	if p.Key != "" {
		p.Message = fmt.Sprintf("it reads %q of Secret %q, which is not in the spec", p.Key, name)
	}
	switch before, after, ok := strings.Cut(name, "/"); {
	case ok && c.Secrets[before] != nil:
		p.Message += fmt.Sprintf("; write key: %s and property: %s", before, after)
	case !ValidSecretName(name):
		p.Reason, p.Message = report.ReasonBadReference, fmt.Sprintf("no Secret can have the name %q: a name has only lower-case letters, digits, dots and dashes", name)
	case p.Key != "" && !ValidKeyName(p.Key):
		p.Reason, p.Message = report.ReasonBadReference, p.Message+", and no key can have that name"
	}
	return p
}

// lacksMetadata tries a reference that reads labels or annotations.
func (c *Catalog) lacksMetadata(s *Secret, ref *Reference) *problem {
	// The operator splits at every dot, so it cannot reach a name that has one.
	path := strings.Split(ref.Remote.Property, ".")
	var found bool
	switch {
	case ref.Remote.Property == "":
		found = true
	case path[0] != "labels" && path[0] != "annotations":
	case len(path) == 1:
		found = true
	case ref.Extract:
	case path[0] == "labels":
		_, found = c.labels(s)[path[1]]
	case s.Declared == nil:
		found = true
	default:
		_, found = s.Declared.Annotations[path[1]]
	}
	if found {
		return nil
	}
	message := fmt.Sprintf("the metadata of %s has no %q", s.Name, ref.Remote.Property)
	return &problem{Reason: report.ReasonBadValue, Secret: s.Name, Message: message}
}

func badValue(s *Secret, key, fault string) *problem {
	message := KeyName(s.Name, key) + " " + fault
	return &problem{Reason: report.ReasonBadValue, Secret: s.Name, Key: key, Message: message}
}

// KeyName gives SECRET/KEY, or SECRET if the key is empty.
func KeyName(secret, key string) string {
	if key == "" {
		return secret
	}
	return secret + "/" + key
}

// maxListed keeps a sentence readable.
const maxListed = 20

// Enumerate joins names for a sentence.
func Enumerate(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}

// ValidSecretName reports whether a Secret can have that name.
func ValidSecretName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

// ValidKeyName reports whether a key of a Secret can have that name.
func ValidKeyName(name string) bool { return len(validation.IsConfigMapKey(name)) == 0 }
