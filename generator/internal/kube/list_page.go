package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// pageDecoder reads the pages of a list of Secrets one Secret at a time, into buffers that it uses
// again. Decoded whole, as client-go does it, a page takes six times its size in memory.
type pageDecoder struct {
	body     bytes.Buffer
	envelope runtime.Unknown
	secret   corev1.Secret
}

const (
	protobufMagic = "k8s\x00"
	listKind      = "SecretList"
	// The numbers of a SecretList's fields.
	metadataField, itemsField = 1, 2
)

// Anything else, taken for an empty list, would say that every Secret is absent.
var errNoList = errors.New("the server did not answer with a list of Secrets")

// decode calls visit with each Secret of a page, in protobuf or in JSON. visit must keep neither the Secret nor its maps.
func (d *pageDecoder) decode(page io.Reader, visit func(*corev1.Secret)) (meta metav1.ListMeta, err error) {
	d.body.Reset()
	if _, err := d.body.ReadFrom(page); err != nil {
		return meta, fmt.Errorf("reading a page: %w", err)
	}
	message, isProtobuf := bytes.CutPrefix(d.body.Bytes(), []byte(protobufMagic))
	if !isProtobuf {
		return decodeJSONPage(message, visit)
	}
	d.envelope = runtime.Unknown{Raw: d.envelope.Raw[:0]}
	// Even an empty list has its metadata.
	if d.envelope.Unmarshal(message) != nil || d.envelope.Kind != listKind || len(d.envelope.Raw) == 0 {
		return meta, errNoList
	}
	for rest := d.envelope.Raw; len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return meta, errNoList
		}
		_, _, tagSize := protowire.ConsumeTag(rest)
		content, _ := protowire.ConsumeBytes(rest[tagSize:size])
		switch rest = rest[size:]; number {
		case metadataField:
			err = meta.Unmarshal(content)
		case itemsField:
			if err = d.emptySecret().Unmarshal(content); err == nil {
				visit(&d.secret)
			}
		default:
		}
		if err != nil {
			return meta, errNoList
		}
	}
	return meta, nil
}

// emptySecret keeps the room that the last one took.
func (d *pageDecoder) emptySecret() *corev1.Secret {
	s := &d.secret
	clear(s.Labels)
	clear(s.Annotations)
	clear(s.Data)
	*s = corev1.Secret{ObjectMeta: metav1.ObjectMeta{Labels: s.Labels, Annotations: s.Annotations, ManagedFields: s.ManagedFields[:0]}, Data: s.Data}
	return s
}

func decodeJSONPage(body []byte, visit func(*corev1.Secret)) (metav1.ListMeta, error) {
	var page corev1.SecretList
	if json.Unmarshal(body, &page) != nil || page.Kind != listKind {
		return metav1.ListMeta{}, errNoList
	}
	for i := range page.Items {
		visit(&page.Items[i])
	}
	return page.ListMeta, nil
}
