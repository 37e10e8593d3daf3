# Each Secret's name starts with what the shared store makes of it: served, or withheld for a CA's key or an admin's password.
- name: ca.root
  data: [{key: tls.key, type: privateKey, algorithm: ecdsa}, {key: tls.crt, type: certificate, from: tls.key, isCA: yes}]
- name: ca.supplied
  data: [{key: ca.key, type: external}, {key: ca.crt, type: external}]
- {name: ca.apart, data: [{key: pem, type: external}]}
- {name: served.apart, data: [{key: certificate, type: external}]}
- {name: ca.converted, data: [{key: k, type: privateKey, from: ca.root/tls.key, format: pkcs8}]}
- name: ca.keystore
  data: [{key: password}, {key: p12, type: keystore, from: ca.root/tls.crt, passwordFrom: password}]
- name: served.on-request
  export: true
  data: [{key: tls.key, type: privateKey, algorithm: ecdsa}, {key: tls.crt, type: certificate, from: tls.key, isCA: true}]
- {name: served.bundle, data: [{key: ca.crt, type: trustBundle, from: ca.root/tls.crt}]}
- name: served.leaves
  data:
    - {key: k, type: privateKey, algorithm: ecdsa}
    - {key: a, type: certificate, from: k, issuer: ca.root/tls.crt, dnsNames: [a.example]}
    - {key: b, type: certificate, from: k, issuer: ca.supplied/ca.crt, dnsNames: [b.example]}
    - {key: c, type: certificate, from: k, issuer: served.apart/certificate, issuerKey: ca.apart/pem, dnsNames: [c.example]}
    - {key: password}
    - {key: p12, type: keystore, from: a, passwordFrom: password}

- {name: admin.postgres, data: [{key: 007}]}
- {name: admin.alias, data: [{key: password, template: '{{ key "admin.postgres/007" }}'}]}
- {name: admin.url, data: [{key: url, template: 'postgres://root:{{ key "admin.alias/password" | urlescape }}@db'}]}
- {name: served.hash, data: [{key: hash, type: hash, from: admin.postgres/007}]}
- name: served.app
  data: [{key: password}, {key: url, template: 'postgres://app:{{ .password }}@db'}]
  rotation:
    target:
      postgres: {host: db, database: app, user: app, passwordKey: password, admin: {<<: {passwordFrom: admin.alias/password}, user: root}}
- name: admin.beside
  data: [{key: password}, {key: root, type: external}]
  rotation:
    target:
      mysql: {host: db, user: app, passwordKey: password, admin: {user: root, passwordFrom: root}}
- {name: admin.token, data: [{key: token, type: external}]}
- {name: served.address, data: [{key: path, value: users}]}
- name: served.web
  data: [{key: password}]
  rotation:
    target:
      http:
        set:
          url: 'https://web/{{ key "served.address/path" }}'
          headers: {Authorization: 'Bearer {{ key "admin.token/token" }}'}
          body: '{{ .password | json }}'
        verify:
          url: https://web/me
          basicAuth: {username: app, password: '{{ .password }}'}
- name: admin.own-token
  data: [{key: password}, {key: token, type: external}, {key: header, template: 'Bearer {{ .token }}'}]
  rotation:
    target:
      http:
        set: {url: https://web/users/app, headers: {Authorization: '{{ .header }}'}, body: '{{ .password | json }}'}
        verify: {url: https://web/me, basicAuth: {username: app, password: '{{ .password }}'}}
- name: admin.own-fixed-token
  data: [{key: password}, {key: token, rotate: false}]
  rotation:
    target:
      exec:
        set: {command: [set], env: {TOKEN: '{{ .token }}', NEW: '{{ .password }}'}}
        verify: {command: [verify], env: {TOKEN: '{{ .token }}', NEW: '{{ .password }}'}}
- name: served.self-service
  data: [{key: user, type: external}, {key: password}, {key: unrelated, type: external}]
  rotation:
    target:
      http:
        set: {url: https://web/password, basicAuth: {username: '{{ .user }}', password: '{{ current "password" }}'}, body: '{{ .password | json }}'}
        verify: {url: https://web/me, basicAuth: {username: '{{ .user }}', password: '{{ .password }}'}}
