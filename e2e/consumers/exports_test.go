//go:build eso

package consumers

import "testing"

func TestTheStoreServesNeitherACAsKeyNorAnAdminsPassword(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
- {name: ca, data: [{key: tls.key, type: privateKey, algorithm: ecdsa}, {key: tls.crt, type: certificate, from: tls.key, isCA: true}]}
- {name: superuser, data: [{key: password}]}
- name: db
  data: [{key: password}]
  rotation:
    target:
      postgres: {host: 127.0.0.1, port: 1, sslmode: disable, database: app, user: app, passwordKey: password, admin: {user: postgres, passwordFrom: superuser/password}}
`)
	w.run("apply").Expect(0)
	for name, reason := range map[string]string{"db": synced, "ca": failing, "superuser": failing} {
		w.consume(name, "dataFrom: [{extract: {key: "+name+"}}]")
		w.await(reason, name)
	}
	w.run("check", "--live").Says("holds a CA's private key", "holds an admin's password")
}
