# A PostgreSQL password that rotates with no failed login. Two roles take turns,
# and the old one is locked out only when no pod holds its password.
#
# This starts from a database whose one role, "orders", owns the tables and has
# its password in the Secret orders.db. It goes on serving throughout.
#
#  1. Apply this spec. The user name and the password stay as they are.
#  2. Run postgres-overlap.sql, and give the role "rotator" the password that
#     `secretseed get orders.rotator password` prints.
#  3. Have the application take the user name from the Secret too, or use `url`.
#     Give its pod template the annotation secretseed.dev/on-change: restart, and
#     give secretseed.dev/on-change: ignore to the database's own pods.
#
# The server's certificate is checked against the system's roots. For a private
# authority, add `ca` or `caFrom`.
secrets:
  - name: orders.rotator
    export: false
    data:
      - {key: password}

  - name: orders.db
    rotation:
      every: 30d
      overlap: 10m
      target:
        postgres:
          host: db.orders.svc
          database: orders
          userKey: username
          passwordKey: password
          admin: {user: rotator, passwordFrom: orders.rotator/password}
    data:
      # The role that is in use today comes first.
      - {key: username, type: account, accounts: [orders, orders_b]}
      - {key: password}
      - {key: url, template: "postgres://{{ .username }}:{{ .password | urlescape }}@db.orders.svc/orders"}
