# Grafana's admin password, rotated through Grafana's HTTP API.
#
# Grafana reads its admin password once, when it creates its database. Give it
# these two keys as GF_SECURITY_ADMIN_USER and GF_SECURITY_ADMIN_PASSWORD. After
# that a new value has to be set through the API, with basic authentication on.
#
# Grafana locks a user for a while after five failed logins. A rotation makes
# one, and each client that still has the old password adds to that: let the
# chart's sidecars restart when the Secret changes.
#
# This is tested against a model of Grafana's documented API, and not against Grafana.
secrets:
  - name: grafana.admin
    rotation:
      every: 90d
      overlap: none  # The account has one password, so pods that log in with it fail until they restart.
      target:
        http:
          set:
            method: PUT
            url: https://grafana.example.com/api/user/password
            basicAuth: {username: "{{ .username }}", password: '{{ current "password" }}'}
            headers: {Content-Type: application/json}
            body: '{"oldPassword": {{ current "password" | json }}, "newPassword": {{ .password | json }}}'
            expectStatus: [200]
          verify:
            method: GET
            url: https://grafana.example.com/api/user
            basicAuth: {username: "{{ .username }}", password: "{{ .password }}"}
            expectStatus: [200]
    data:
      - {key: username, value: admin}
      - {key: password, special: true}
