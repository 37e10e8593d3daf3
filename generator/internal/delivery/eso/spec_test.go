package eso

import (
	"strings"
	"testing"

	"github.com/secretseed/secretseed/specs"
)

const testSpec = `
- name: app
  labels: {team: blue}
  data:
    - {key: password, special: true}
    - {key: tls.key, type: bytes}
    - {key: config, template: '{"db": {"password": {{ json .password }}}}'}
- name: issued
  data:
    - {key: token, type: external}
    - {key: wrapped, template: '{{ .token }}'}
- name: private
  export: false
  data: [{key: password}]
- name: shapes
  data: [{key: tunnel, type: privateKey, format: wireguard}, {key: peer, type: publicKey, from: tunnel}]
`

func loadSpec(t testing.TB, text string) *specs.Spec {
	t.Helper()
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func data(remoteRef string) string { return "data: [{secretKey: out, remoteRef: {" + remoteRef + "}}]" }
