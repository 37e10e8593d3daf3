# With the examples, this has every field and choice, for FuzzLoad to start from.
$schema: secretseed.schema.json
version: 1
namespace: global-secrets
owner: platform
pauseUntil: 2027-01-06
servers:
  - name: main
    postgres: {host: db.data.svc, database: defaultdb, caFrom: mesh.ca/tls.crt, admin: {user: admin, passwordFrom: main.admin/password}}
  - name: wiki
    mysql: {host: wiki.data.svc, admin: {user: admin, passwordFrom: main.admin/password}}
secrets:
  - name: main.admin
    data: [{key: password}]
    rotation: {target: {server: main, passwordKey: password}}
  - {name: orders.owner, login: {server: main, database: orders, access: owner}}
  - {name: orders.worker, login: {server: main, database: orders, access: write}, data: [{key: password, length: 40}]}
  - {name: orders.reports, login: {server: main, database: orders, access: read}, rotation: {every: 30d}}
  # For RabbitMQ, a login has vhost: in place of its database.
  - {name: wiki.login, login: {server: wiki, database: wiki, user: wiki, adopt: true}}

  - name: mesh.ca
    export: false
    rotation:
      every: 365d
      overlap: 1h
    data:
      - {key: tls.key, type: privateKey, algorithm: ecdsa, format: sec1}
      - {key: tls.crt, type: certificate, from: tls.key, isCA: true, commonName: Zürich mesh, duration: 1825d}

  - name: shop.tls
    type: kubernetes.io/tls
    readers: [reports, {namespace: shop, as: tls, keys: [tls.crt], labels: {team: shop}, annotations: {note: a copy}}]
    data:
      - {key: tls.key, type: privateKey, algorithm: rsa, size: 2048}
      - {key: pkcs1.key, type: privateKey, from: tls.key, format: pkcs1}
      - key: tls.crt
        type: certificate
        from: tls.key
        issuer: mesh.ca/tls.crt
        organizations: [Shop]
        organizationalUnits: [Search]
        countries: [DE]
        provinces: [Hessen]
        localities: [Kassel]
        dnsNames: [shop.shop.svc]
        ipAddresses: [10.0.0.1]
        uris: ["spiffe://mesh/shop"]
        usages: [server, client]
        duration: 30d
        renewBefore: 10d
      - {key: ca.crt, type: trustBundle, from: mesh.ca/tls.crt}
      - key: config.yaml
        template: |
          ca: |{{ key "ca.crt" | nindent 2 }}

  - name: admin
    labels: {team: platform}
    annotations: {note: changed by hand}
    rotation: {target: none, generation: 2, keep: 5}
    data:
      - {key: username, type: literal, value: rotator}
      - {key: password, maxAge: 400d, irreplaceable: false}
      - {key: bcrypt, type: hash, from: password, algorithm: bcrypt}
      - {key: argon2, type: hash, from: password, algorithm: argon2id}
      - {key: totp, type: bytes, encoding: base32, padding: false}
      - {key: salt, type: bytes, encoding: raw}
      - {key: exchange, type: privateKey, algorithm: x25519, format: pkcs8}

  - name: corp
    data:
      - {key: certificate, type: external}
      - {key: private, type: external}
      - {key: leaf.key, type: privateKey, algorithm: ecdsa}
      - {key: leaf.crt, type: certificate, from: leaf.key, issuer: certificate, issuerKey: private, dnsNames: [wiki]}

  - name: shop.db
    rotation:
      schedule: "0 2 1 * *"
      timeZone: Europe/Berlin
      window:
        from: "02:00"
        to: "05:00"
        days: [mon, tue, wed, thu, fri, sat, sun]
      overlap: 10m
      maxOverlap: 2d
      verifyEvery: 12h
      target:
        postgres:
          host: db.shop.svc
          database: shop
          userKey: username
          passwordKey: password
          caFrom: mesh.ca/tls.crt
          admin: {user: rotator, passwordFrom: admin/password}
    data:
      - {key: username, type: account, accounts: [shop_a, shop_b]}
      - {key: password}
      - {key: scram, type: hash, from: password, algorithm: scram-sha-256}

  - name: wiki.db
    rotation:
      every: 30d
      overlap: 10m
      verifyEvery: never
      target:
        mysql: {host: mysql.wiki.svc, port: 3307, user: wiki, userHost: "10.%", passwordKey: password, sslmode: verify-ca}
    data:
      - {key: password}

  - name: cache
    rotation:
      overlap: 10m
      target:
        valkey:
          hosts: [valkey-0.cache.svc, "valkey-1.cache.svc:6380"]
          restartsFrom: secret
          passwordKey: password
    data:
      - {key: password}

  - name: java
    data:
      - {key: password}
      - {key: tls.crt, type: external}
      - {key: tls.key, type: external}
      - {key: keystore.p12, type: keystore, from: tls.crt, passwordFrom: password}

  - name: documents
    rotation:
      target:
        mongodb: {hosts: [mongo-0.data.svc], replicaSet: rs0, database: shop, user: app, passwordKey: password}
    data:
      - {key: password}

  - name: messages
    rotation:
      target:
        rabbitmq: {host: mq.data.svc, managementURL: "https://mq.data.svc", vhost: shop, user: app, passwordKey: password}
    data:
      - {key: password}

  - name: queue
    rotation:
      target:
        valkey: {hosts: [queue.svc], passwordKey: password, restartsFrom: configFile}
    data:
      - {key: password}

  - name: broker
    rotation:
      target:
        exec:
          set:
            command: [/scripts/set-password, app]
            env: {OLD_PASSWORD: '{{ current "password" }}'}
            stdin: "{{ .password }}"
          verify:
            command: [/scripts/log-in, app]
            stdin: "{{ .password }}"
          refusedStatus: [3, 77]
    data:
      - {key: password}
      - {key: mosquitto, type: hash, from: password, algorithm: mosquitto}
      - {key: rabbitmq, type: hash, from: password, algorithm: rabbitmq}
      - {key: authelia, type: hash, from: password, algorithm: pbkdf2-sha512}

  - name: tokens
    data:
      - {key: signing, type: privateKey, format: jwk}
      - {key: jwks, type: publicKey, from: signing, format: jwks}
      - {key: push, type: privateKey, format: vapid}
      - {key: instance, type: uuid}
      - {key: legacy, symbols: "!#%"}
      - {key: legacy_hash, type: hash, from: legacy, cost: 12}
      - key: reader
        type: jwt
        from: signing
        duration: 365d
        claims: {role: reader, level: 2, admin: false}
