# Two PostgreSQL roles whose passwords rotate in the server too.
#
# The first value is never set: create each role with it. An operator that
# applies the Secret itself, such as CloudNativePG, needs no target.
#
# The server's certificate is checked against the system's roots. For a private
# authority, add its PEM certificate as `ca`.
secrets:
  # This role changes its own password.
  - name: postgres.admin
    export: false
    rotation:
      schedule: "0 3 1 1,7 *"
      overlap: none  # The server's own pod reads it only to create the database.
      target:
        postgres: {host: db.app.svc, database: postgres, user: postgres, passwordKey: password}
    data:
      - {key: password}

  # The admin changes this one, which works even if the role's password is lost.
  - name: postgres.app
    rotation:
      schedule: "0 4 1 * *"
      overlap: none  # Logins fail until the pods have restarted. postgres-overlap.yaml avoids that.
      target:
        postgres:
          host: db.app.svc
          database: app
          user: app
          passwordKey: password
          admin: {user: postgres, passwordFrom: postgres.admin/password}
    data:
      - {key: password}
      - {key: url, template: "postgres://app:{{ .password | urlescape }}@db.app.svc/app"}
