{{/*
A Secret that holds a CA's private key or an admin's password is served only with `export: true`.
specs/export.go has the same rule for the binary. Here a key is known as SECRET/KEY.
*/}}

{{/* Gives .ref, as written in .secret, as SECRET/KEY. */}}
{{- define "secretseed.exports.ref" -}}
  {{- if not (contains "/" (toString .ref)) }}{{ .secret }}/{{ end }}{{ toString .ref -}}
{{- end -}}

{{/* Appends to .into.refs the keys that the templates in .text read, as written in .secret. */}}
{{- define "secretseed.exports.templateRefs" -}}
  {{- range regexFindAll `(?s)\{\{.*?\}\}` .text -1 -}}
    {{- range regexFindAll "\"[-./\\w]+\"|`[-./\\w]+`|[\\s({]\\.\\w+" . -1 -}}
      {{- $ref := regexReplaceAll "^([\"`]|[\\s({]\\.)|[\"`]$" . "" -}}
      {{- $_ := set $.into "refs" (append $.into.refs (include "secretseed.exports.ref" (dict "ref" $ref "secret" $.secret))) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Appends to .into.refs the private key of the certificate .ref, among .keys. */}}
{{- define "secretseed.exports.privateKey" -}}
  {{- $certificate := get .keys .ref | default dict -}}
  {{- $key := regexReplaceAll `\.crt$` .ref ".key" -}}
  {{- if eq (toString $certificate.type) "certificate" -}}
    {{- $key = include "secretseed.exports.ref" (dict "ref" $certificate.from "secret" (dir .ref)) -}}
  {{- end -}}
  {{- $_ := set .into "refs" (append .into.refs $key) -}}
{{- end -}}

{{/* Appends to .into.refs the keys that can be read out of the value of .ref. */}}
{{- define "secretseed.exports.contents" -}}
  {{- $key := get .keys .ref | default dict -}}
  {{- if hasKey $key "template" -}}
    {{- include "secretseed.exports.templateRefs" (dict "text" (toString $key.template) "secret" (dir .ref) "into" .into) -}}
  {{- else if hasKey $key "from" -}}
    {{- $from := include "secretseed.exports.ref" (dict "ref" $key.from "secret" (dir .ref)) -}}
    {{- if has $key.type (list "privateKey" "previous") -}}
      {{- $_ := set .into "refs" (append .into.refs $from) -}}
    {{- else if eq (toString $key.type) "keystore" -}}
      {{- $password := include "secretseed.exports.ref" (dict "ref" $key.passwordFrom "secret" (dir .ref)) -}}
      {{- $_ := set .into "refs" (concat .into.refs (list $from $password)) -}}
      {{- include "secretseed.exports.privateKey" (dict "ref" $from "keys" .keys "into" .into) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Sets .powerful.REF for the random and external keys behind .ref. */}}
{{- define "secretseed.exports.mark" -}}
  {{- if and (hasKey .keys .ref) (not (hasKey .seen .ref)) -}}
    {{- $_ := set .seen .ref true -}}
    {{- $key := get .keys .ref -}}
    {{- if not (or (hasKey $key "value") (hasKey $key "template") (hasKey $key "from") (eq (toString $key.type) "account")) -}}
      {{- $_ := set .powerful .ref true -}}
    {{- end -}}
    {{- $contents := dict "refs" list -}}
    {{- include "secretseed.exports.contents" (dict "ref" .ref "keys" .keys "into" $contents) -}}
    {{- range $contents.refs -}}
      {{- include "secretseed.exports.mark" (dict "ref" . "keys" $.keys "seen" $.seen "powerful" $.powerful) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Sets .powerful.REF to whether a powerful key can be read out of .ref. */}}
{{- define "secretseed.exports.reveals" -}}
  {{- if not (hasKey .powerful .ref) -}}
    {{- $_ := set .powerful .ref false -}}
    {{- $contents := dict "refs" list -}}
    {{- include "secretseed.exports.contents" (dict "ref" .ref "keys" .keys "into" $contents) -}}
    {{- range $contents.refs -}}
      {{- include "secretseed.exports.reveals" (dict "ref" . "keys" $.keys "powerful" $.powerful) -}}
      {{- if get $.powerful . }}{{ $_ := set $.powerful $.ref true }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Appends to .into.refs the keys that .node, a rotation or a part of one in .secret, logs in with. */}}
{{- define "secretseed.exports.admins" -}}
  {{- if kindIs "map" .node -}}
    {{- range $field, $value := .node -}}
      {{- if eq $field "passwordFrom" -}}
        {{- $_ := set $.into "refs" (append $.into.refs (include "secretseed.exports.ref" (dict "ref" $value "secret" $.secret))) -}}
      {{- else -}}
        {{- include "secretseed.exports.admins" (dict "node" $value "secret" $.secret "into" $.into) -}}
      {{- end -}}
    {{- end -}}
  {{- else if kindIs "slice" .node -}}
    {{- range .node -}}
      {{- include "secretseed.exports.admins" (dict "node" . "secret" $.secret "into" $.into) -}}
    {{- end -}}
  {{- else if kindIs "string" .node -}}
    {{- $read := dict "refs" list -}}
    {{- include "secretseed.exports.templateRefs" (dict "text" .node "secret" .secret "into" $read) -}}
    {{- range $read.refs -}}
      {{- if ne (dir .) $.secret }}{{ $_ := set $.into "refs" (append $.into.refs .) }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Sets .into.NAME to false for each of .secrets that holds a powerful key and has no `export`. .servers may name admins too. */}}
{{- define "secretseed.exports.withhold" -}}
  {{- $keys := dict -}}
  {{- $found := dict "refs" list -}}
  {{- include "secretseed.exports.admins" (dict "node" .servers "secret" "" "into" $found) -}}
  {{- range $name, $secret := .secrets -}}
    {{- include "secretseed.exports.admins" (dict "node" $secret.rotation "secret" $name "into" $found) -}}
    {{- range ternary $secret.data list (kindIs "slice" $secret.data) -}}
      {{- $key := dict -}}
      {{- include "secretseed.spec.fields" (dict "from" . "into" $key) -}}
      {{- $_ := set $keys (printf "%s/%v" $name $key.key) $key -}}
    {{- end -}}
  {{- end -}}
  {{- range $ref, $key := $keys -}}
    {{- if has (toString $key.isCA | lower) (list "true" "yes" "on" "y") -}}
      {{- include "secretseed.exports.privateKey" (dict "ref" $ref "keys" $keys "into" $found) -}}
    {{- end -}}
    {{- if hasKey $key "issuerKey" -}}
      {{- $_ := set $found "refs" (append $found.refs (include "secretseed.exports.ref" (dict "ref" $key.issuerKey "secret" (dir $ref)))) -}}
    {{- else if hasKey $key "issuer" -}}
      {{- $issuer := include "secretseed.exports.ref" (dict "ref" $key.issuer "secret" (dir $ref)) -}}
      {{- include "secretseed.exports.privateKey" (dict "ref" $issuer "keys" $keys "into" $found) -}}
    {{- end -}}
  {{- end -}}
  {{- $powerful := dict -}}
  {{- $seen := dict -}}
  {{- range $found.refs -}}
    {{- include "secretseed.exports.mark" (dict "ref" . "keys" $keys "seen" $seen "powerful" $powerful) -}}
  {{- end -}}
  {{- range $ref, $_ := ternary dict $keys (empty $powerful) -}}
    {{- include "secretseed.exports.reveals" (dict "ref" $ref "keys" $keys "powerful" $powerful) -}}
    {{- if and (get $powerful $ref) (not (hasKey (get $.secrets (dir $ref)) "export")) -}}
      {{- $_ := set $.into (dir $ref) false -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
