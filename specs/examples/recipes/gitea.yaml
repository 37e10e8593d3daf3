# Gitea's admin password, rotated through Gitea's API.
#
# Leave out the target if Gitea's Helm chart sets the password from the Secret
# at each start. The account must be a local one that can use basic
# authentication, so without two-factor authentication.
secrets:
  - name: gitea.admin
    rotation:
      every: 90d
      overlap: none  # The account has one password, so pods that log in with it fail until they restart.
      target:
        http:
          set:
            method: PATCH
            url: "https://gitea.example.com/api/v1/admin/users/{{ .username | urlescape }}"
            basicAuth: {username: "{{ .username }}", password: '{{ current "password" }}'}
            headers: {Content-Type: application/json}
            # The API requires login_name and source_id. Source 0 is the local one.
            body: >-
              {"login_name": {{ .username | json }}, "source_id": 0,
              "password": {{ .password | json }}, "must_change_password": false}
            expectStatus: [200]
          verify:
            method: GET
            url: https://gitea.example.com/api/v1/user
            basicAuth: {username: "{{ .username }}", password: "{{ .password }}"}
            expectStatus: [200]
    data:
      - {key: username, value: gitea_admin}
      - {key: password, special: true}
