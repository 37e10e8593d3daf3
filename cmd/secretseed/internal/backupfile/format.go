// Package backupfile reads and writes backups: Secret manifests in YAML,
// encrypted with age, in a file, a stream or an S3 bucket.
//
// The format's version and its end are YAML comments, so that kubectl and
// kubeseal take the decrypted text as it is. No error quotes that text, or a
// private key.
package backupfile

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

const (
	formatVersion = 1
	header        = "# secretseed backup, format %d\n"
	separator     = "---\n"
	trailer       = "# end of secretseed backup\n"
)

var headerPattern = regexp.MustCompile(`^# secretseed backup, format ([1-9][0-9]{0,8})\n`)

// encode quotes every string, in ASCII, so that all YAML readers agree on it:
// a key may be "no" or "007", and an annotation may hold any character.
func encode(w io.Writer, secrets []corev1.Secret) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, header, formatVersion)
	for i := range secrets {
		if i > 0 {
			fmt.Fprint(out, separator)
		}
		encodeSecret(out, &secrets[i])
	}
	fmt.Fprint(out, trailer)
	return out.Flush()
}

func encodeSecret(out *bufio.Writer, secret *corev1.Secret) {
	asIs := func(text string) string { return text }
	fmt.Fprintf(out, "apiVersion: v1\nkind: Secret\nmetadata:\n  name: %+q\n  namespace: %+q\n", secret.Name, secret.Namespace)
	encodeMap(out, "  ", "labels", secret.Labels, asIs)
	encodeMap(out, "  ", "annotations", secret.Annotations, asIs)
	if secret.Type != "" {
		fmt.Fprintf(out, "type: %+q\n", secret.Type)
	}
	if secret.Immutable != nil {
		fmt.Fprintf(out, "immutable: %t\n", *secret.Immutable)
	}
	encodeMap(out, "", "data", secret.Data, base64.StdEncoding.EncodeToString)
}

func encodeMap[V string | []byte](out *bufio.Writer, indent, name string, entries map[string]V, text func(V) string) {
	if len(entries) > 0 {
		fmt.Fprintf(out, "%s%s:\n", indent, name)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		fmt.Fprintf(out, "%s  %+q: %+q\n", indent, key, text(entries[key]))
	}
}

// manifest is what a document may hold. Any other field is refused, not dropped.
type manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Type      corev1.SecretType `json:"type"`
	Immutable *bool             `json:"immutable"`
	Data      map[string][]byte `json:"data"`
}

func decode(text []byte) ([]corev1.Secret, error) {
	body, err := unframe(text)
	if err != nil || len(body) == 0 {
		return nil, err
	}
	var secrets []corev1.Secret
	seen := map[string]bool{}
	for document := range bytes.SplitSeq(body, []byte("\n"+separator)) {
		secret, ok := decodeSecret(document)
		if !ok {
			return nil, fmt.Errorf("document %d is not a Secret as backup writes it", len(secrets)+1)
		}
		if seen[secret.Name] {
			return nil, fmt.Errorf("document %d repeats the name of an earlier Secret", len(secrets)+1)
		}
		if len(secrets) > 0 && secret.Namespace != secrets[0].Namespace {
			return nil, fmt.Errorf("document %d is of another namespace than the first, and a backup is of one namespace", len(secrets)+1)
		}
		seen[secret.Name] = true
		secrets = append(secrets, secret)
	}
	return secrets, nil
}

// unframe returns what is between the header and the trailer.
func unframe(text []byte) ([]byte, error) {
	match := headerPattern.FindSubmatch(text)
	if match == nil {
		return nil, errors.New("it decrypts, but is not a secretseed backup")
	}
	if version := string(match[1]); version != strconv.Itoa(formatVersion) {
		return nil, fmt.Errorf("it has format %s, and this secretseed reads up to format %d: use a newer release", version, formatVersion)
	}
	body, whole := bytes.CutSuffix(text[len(match[0]):], []byte(trailer))
	if !whole {
		return nil, errors.New("its text was cut short before it was encrypted")
	}
	return body, nil
}

// decodeSecret gives no error, because the parser's would quote the document.
func decodeSecret(document []byte) (corev1.Secret, bool) {
	var m manifest
	// The parser would stop in silence at a document marker that the split did not see.
	ok := !bytes.Contains(document, []byte("\n---")) && !bytes.Contains(document, []byte("\n...")) &&
		yaml.UnmarshalStrict(document, &m) == nil &&
		m.APIVersion == "v1" && m.Kind == "Secret" && m.Metadata.Name != "" && len(validation.IsDNS1123Label(m.Metadata.Namespace)) == 0
	return corev1.Secret{
		TypeMeta: m.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{
			Name: m.Metadata.Name, Namespace: m.Metadata.Namespace,
			Labels: m.Metadata.Labels, Annotations: m.Metadata.Annotations,
		},
		Type: m.Type, Immutable: m.Immutable, Data: m.Data,
	}, ok
}
