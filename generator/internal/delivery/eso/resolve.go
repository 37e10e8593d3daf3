package eso

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/internal/nearest"
)

// This file follows the Kubernetes provider of External Secrets Operator.

const fetchMetadata = "Fetch"

// problem is a finding that does not yet have its place and its consumer.
type problem = report.Finding

// resolved is what a reference gives the operator.
type resolved struct {
	// values holds what an extract or a find gives, by name.
	values map[string]value
	// partial is true when there may be more names than values has.
	partial bool
}

// resolve tries a reference as the operator would, but for the store's part in it.
func (c *catalog) resolve(ref *reference) (resolved, *problem) {
	if ref.find != nil {
		return c.resolveFind(ref)
	}
	s := c.secrets[ref.remote.Key]
	if s == nil {
		return resolved{}, c.undeclaredSecret(ref)
	}
	key, path := s.split(ref)
	if p := s.lacks(key); p != nil {
		return resolved{}, p
	}
	got, p := c.take(s, ref, key, path)
	if p != nil {
		return resolved{}, p
	}
	for _, name := range slices.Sorted(maps.Keys(got.values)) {
		if !decodes(ref.remote.DecodingStrategy, got.values[name]) {
			return resolved{}, badValue(s, name, "is not "+ref.remote.DecodingStrategy+", which decodingStrategy asks for")
		}
		if ref.remote.NullBytePolicy == "Fail" && strings.ContainsRune(got.values[name].text, 0) {
			return resolved{}, badValue(s, name, "may hold a NUL byte, which nullBytePolicy: Fail refuses")
		}
	}
	return got, nil
}

// someJSON stands for any JSON object: none can be decoded as base64.
var someJSON = value{text: "{}", known: true}

func (c *catalog) take(s *secret, ref *reference, key, path string) (resolved, *problem) {
	whole := c.value(s, key)
	switch {
	case ref.remote.MetadataPolicy == fetchMetadata:
		return resolved{partial: true}, c.lacksMetadata(s, ref)
	case ref.extract && key == "":
		values := map[string]value{}
		for _, name := range s.keys() {
			values[name] = c.value(s, name)
		}
		return resolved{values: values}, nil
	case ref.extract:
		return extractObject(s, key, whole)
	case key == "":
		whole = someJSON
	case path != "" && whole.known:
		part := gjson.Get(whole.text, path)
		if !part.Exists() {
			return resolved{}, badValue(s, key, fmt.Sprintf("holds no JSON with the path %q", path))
		}
		whole.text = part.String()
	}
	return resolved{values: map[string]value{key: whole}}, nil
}

func extractObject(s *secret, key string, v value) (resolved, *problem) {
	if !v.known {
		return resolved{partial: true}, nil
	}
	if !isJSONObject(v.text) {
		return resolved{}, badValue(s, key, "holds no JSON object, which extract needs of a property: use data for one key")
	}
	// The names are part of a secret value, so they stay out of the result and its messages.
	return resolved{partial: true}, nil
}

func isJSONObject(text string) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal([]byte(text), &fields) == nil
}

func (c *catalog) resolveFind(ref *reference) (resolved, *problem) {
	found, err := c.find(ref.find)
	if err != nil {
		return resolved{}, &problem{Reason: report.ReasonBadReference, Message: "find cannot work: " + err.Error()}
	}
	values := map[string]value{}
	for _, s := range found {
		if s.exists() {
			values[s.name] = someJSON
		}
	}
	switch {
	case len(found) == 0:
		return resolved{}, &problem{Reason: report.ReasonNoMatch, Message: describeFind(ref.find) + " matches no Secret of the spec"}
	case len(values) == 0:
		return resolved{}, found[0].lacks("")
	case !decodes(ref.find.DecodingStrategy, someJSON):
		return resolved{}, &problem{Reason: report.ReasonBadReference, Message: "find gives each Secret as JSON, which its decodingStrategy cannot decode"}
	}
	return resolved{values: values}, nil
}

func decodes(strategy string, v value) bool {
	var err error
	switch {
	case !v.known:
	case strategy == "Base64":
		_, err = base64.StdEncoding.DecodeString(v.text)
	case strategy == "Base64URL":
		_, err = base64.URLEncoding.DecodeString(v.text)
	}
	return err == nil
}

// lacks says why s cannot give the key, or, if that is empty, anything at all.
func (s *secret) lacks(key string) *problem {
	p := &problem{Secret: s.name, Key: key}
	name := sourceName(s.name, key)
	switch {
	case s.exists() && (key == "" || s.has(key)):
		return nil
	case slices.Contains(s.waiting, key), key == "" && len(s.waiting) > 0 && len(s.waiting) == len(s.declaredKeys()):
		p.Reason, p.Message = report.ReasonWaiting, name+" is waiting for a value that another system issues"
	case s.declared == nil && !s.exists():
		p.Reason, p.Message = report.ReasonUndeclaredSecret, fmt.Sprintf("Secret %q does not exist", s.name)
	case key == "" || s.declares(key):
		p.Reason, p.Message = report.ReasonNotCreated, name+" does not exist yet: run apply"
	default:
		keys := s.declaredKeys()
		if keys == nil {
			keys = s.keys()
		}
		p.Reason = report.ReasonUndeclaredKey
		p.Message = fmt.Sprintf("%s has no key %q, only %s", s.name, key, enumerate(keys))
		p.Nearest, _ = nearest.Match(key, keys)
	}
	return p
}

func (c *catalog) undeclaredSecret(ref *reference) *problem {
	name := ref.remote.Key
	if name == "" {
		return &problem{Reason: report.ReasonBadReference, Message: "the entry names no Secret: its key is empty"}
	}
	p := &problem{Reason: report.ReasonUndeclaredSecret, Secret: name, Nearest: c.suggest(name)}
	if ref.remote.MetadataPolicy != fetchMetadata {
		p.Key = ref.remote.Property
	}
	p.Message = fmt.Sprintf("Secret %q is not in the spec", name)
	if p.Key != "" {
		p.Message = fmt.Sprintf("it reads %q of Secret %q, which is not in the spec", p.Key, name)
	}
	switch before, after, ok := strings.Cut(name, "/"); {
	case ok && c.secrets[before] != nil:
		p.Message += fmt.Sprintf("; write key: %s and property: %s", before, after)
	case !validSecretName(name):
		p.Reason, p.Message = report.ReasonBadReference, fmt.Sprintf("no Secret can have the name %q: a name has only lower-case letters, digits, dots and dashes", name)
	case p.Key != "" && !validKeyName(p.Key):
		p.Reason, p.Message = report.ReasonBadReference, p.Message+", and no key can have that name"
	}
	return p
}

// lacksMetadata tries a reference that reads labels or annotations.
func (c *catalog) lacksMetadata(s *secret, ref *reference) *problem {
	// The operator splits at every dot, so it cannot reach a name that has one.
	path := strings.Split(ref.remote.Property, ".")
	var found bool
	switch {
	case ref.remote.Property == "":
		found = true
	case path[0] != "labels" && path[0] != "annotations":
	case len(path) == 1:
		found = true
	case ref.extract:
	case path[0] == "labels":
		_, found = c.labels(s)[path[1]]
	case s.declared == nil:
		found = true
	default:
		_, found = s.declared.Annotations[path[1]]
	}
	if found {
		return nil
	}
	message := fmt.Sprintf("the metadata of %s has no %q", s.name, ref.remote.Property)
	return &problem{Reason: report.ReasonBadValue, Secret: s.name, Message: message}
}

func badValue(s *secret, key, fault string) *problem {
	message := sourceName(s.name, key) + " " + fault
	return &problem{Reason: report.ReasonBadValue, Secret: s.name, Key: key, Message: message}
}

func sourceName(secret, key string) string {
	if key == "" {
		return secret
	}
	return secret + "/" + key
}

// maxListed keeps a sentence readable.
const maxListed = 20

// enumerate joins names for a sentence.
func enumerate(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}
