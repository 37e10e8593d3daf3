package formats_test

import (
	"strings"
	"testing"
)

func TestOpenSSLOpensTheKeystoreAndTheTrustStore(t *testing.T) {
	t.Parallel()
	f := recipe(t, "java.yaml")
	for _, password := range []string{f.Value("java.broker", "password"), `a "b" \c $d`} {
		f.Set("java.broker", "password", password).Expect(0)
		values := f.Values("java.broker")
		open := func(key string, options ...string) string {
			return run(t, "", "openssl", append([]string{"pkcs12", "-in", file(t, values[key]), "-passin", "pass:" + password}, options...)...)
		}
		for _, c := range [][2]string{
			{open("keystore.p12", "-nokeys"), "tls.crt"}, {open("keystore.p12", "-nocerts", "-nodes"), "tls.key"}, {open("truststore.p12", "-nokeys"), "ca.crt"},
		} {
			if !strings.Contains(c[0], values[c[1]]) {
				t.Errorf("%s is not in its store", c[1])
			}
		}
		f.ExpectSettled()
	}
}
