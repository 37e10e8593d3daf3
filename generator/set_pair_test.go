package generator

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestACertificateJoinedWithAKeyThatIsNotPlainPEMIsRefused(t *testing.T) {
	const text = "[{name: web, type: kubernetes.io/tls, data: [{key: tls.crt, type: external}, {key: tls.key, type: external}]}]"
	spec := loadSpec(text)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("-----BEGIN PRIVATE KEY-----\r\n")
	for _, key := range []string{wide, "\x30\x2e\x02\x01\x00\x30\x05"} {
		_, err := new(Generator).Set(t.Context(), spec, SetOptions{Name: "web", Key: "tls.crt", Value: []byte("-----END CERTIFICATE-----\n" + key)})
		if _, refused := errors.AsType[*UsageError](err); !refused || !strings.Contains(err.Error(), "is binary") {
			t.Errorf("%q: got %v", key, err)
		}
	}
}
