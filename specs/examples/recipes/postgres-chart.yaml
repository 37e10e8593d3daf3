# Several accounts' passwords in one Secret, as database charts want them. A
# target changes one account, so each password has a Secret of its own, and a
# third Secret gathers them. It changes in the same run as either of the two.
#
# The keys are those of Bitnami's PostgreSQL chart, for auth.existingSecret. Give
# the database's pods the annotation secretseed.dev/on-change: ignore, since the
# server learns each new password while it runs.
#
# If wiki.postgresql exists already, `secretseed get` each of its passwords and
# `secretseed set` it in its new Secret before the first `apply`.
#
# The server's certificate is checked against the system's roots. For a private
# authority, add `ca` or `caFrom`.
secrets:
  - name: wiki.superuser
    export: false
    rotation:
      every: 180d
      target:
        postgres: {host: db.wiki.svc, database: postgres, user: postgres, passwordKey: password}
    data:
      - {key: password}

  # The application reads this one, with secretseed.dev/on-change: restart.
  - name: wiki.db
    rotation:
      every: 30d
      # One role has one password, so logins fail until the application has
      # restarted. postgres-overlap.yaml avoids that with a second role.
      overlap: none
      target:
        postgres:
          host: db.wiki.svc
          database: wiki
          user: wiki
          passwordKey: password
          admin: {user: postgres, passwordFrom: wiki.superuser/password}
    data:
      - {key: password}

  # The database's chart reads this one. It holds the admin's password, so the
  # store serves it to other namespaces only if you add `export: true`.
  - name: wiki.postgresql
    data:
      - {key: postgres-password, template: '{{ key "wiki.superuser/password" }}'}
      - {key: password, template: '{{ key "wiki.db/password" }}'}
