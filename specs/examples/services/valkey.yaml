# Valkey's password, rotated on every node with no failed login.
#
# The target changes the running nodes. A node that restarts reads its users
# from the key users.acl, so mount that key and start each node with:
#
#   valkey-server --aclfile /mount/users.acl --masterauth "$PASSWORD"
#
# Annotate the server's pods `secretseed.dev/on-change: ignore`.
secrets:
  - name: valkey.ca
    export: false
    data:
      - {key: ca.crt, type: external, hint: the certificate of the authority that signed the server's}

  - name: valkey.app
    rotation:
      every: 30d
      overlap: 10m
      target:
        valkey:
          hosts: [valkey-headless.app.svc]
          passwordKey: password
          caFrom: valkey.ca/ca.crt
          restartsFrom: secret
    data:
      - {key: password}
      # The old password until it is revoked, and the current one after that.
      - {key: old_password, type: previous, from: password}
      # Keep a line for `default` whatever you add. Without one, anyone can log in as it.
      - key: users.acl
        template: |
          user default on #{{ .password | sha256 }} #{{ .old_password | sha256 }} ~* &* +@all
