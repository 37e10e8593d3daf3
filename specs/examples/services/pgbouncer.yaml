# Two PostgreSQL roles behind PgBouncer, whose auth_file holds no password.
#
# PgBouncer can log in with a verifier only if the server has the very same one.
# So create the first role with the key `verifier`, and not with the password:
#
#   CREATE ROLE app LOGIN PASSWORD 'APP_VERIFIER';
#   CREATE ROLE app_b LOGIN IN ROLE app;
#   ALTER ROLE app_b SET role = 'app';
#   CREATE ROLE rotator LOGIN CREATEROLE PASSWORD 'ROTATOR_PASSWORD';
#   GRANT app, app_b TO rotator WITH ADMIN OPTION;
#   GRANT pg_signal_backend TO rotator;
secrets:
  - name: app.rotator
    export: false
    data:
      - {key: password}
      - {key: ca.crt, type: external, hint: the certificate of the authority that signed the server's}

  - name: app.db
    rotation:
      every: 30d
      overlap: 10m
      target:
        postgres:
          host: db.app.svc # the server itself, not PgBouncer
          port: 5432
          database: app
          userKey: username
          passwordKey: password
          caFrom: app.rotator/ca.crt
          admin: {user: rotator, passwordFrom: app.rotator/password}
    data:
      - {key: username, type: account, accounts: [app, app_b]}
      - {key: password}
      - {key: verifier, type: hash, from: password, algorithm: scram-sha-256}

  # Mount userlist.txt as the auth_file. It lists the old role too, until that is revoked.
  - name: app.pgbouncer
    data:
      - {key: old_username, type: previous, from: app.db/username}
      - {key: old_password, type: previous, from: app.db/password}
      - {key: old_verifier, type: hash, from: old_password, algorithm: scram-sha-256}
      - key: userlist.txt
        template: |
          "{{ .old_username }}" "{{ .old_verifier }}"
          "{{ key "app.db/username" }}" "{{ key "app.db/verifier" }}"
