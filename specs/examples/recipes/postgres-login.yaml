# A database for the application "shop", with a password that rotates while it keeps serving.
# Give secretseed the admin's password with: secretseed set -f SPEC main.admin password
servers:
  - name: main
    postgres: {host: db.data.svc, admin: {user: postgres, passwordFrom: main.admin/password}}
secrets:
  - name: main.admin
    data: [{key: password, type: external}]
  - name: shop.db
    login: {server: main, database: shop}
    readers: [{namespace: shop, as: db}]
    rotation: {every: 30d}
