{{/*
The chart reads three things from the spec: its namespace, the Secrets' names and which are exported.
They decide who may read what, and take effect before the binary has seen the spec, so whatever
is in doubt fails the render.
*/}}

{{/*
The spec's text as one list with an item for each document, on the same lines. Helm's own parser
would stop after the first document without a word.
*/}}
{{- define "secretseed.spec.asList" -}}
  {{- $text := regexReplaceAll `\r\n?` . "\n" -}}
  {{- $text = regexReplaceAll `(?m)^\x{feff}+` $text "" -}}
  {{- /* Some JSON is not YAML: a leading tab, a surrogate pair, one value after another. */ -}}
  {{- $json := regexReplaceAll `([\]}])\s*([\[{])` $text "${1},${2}" | printf "[%s]" | fromJsonArray -}}
  {{- if has (kindOf (first $json)) (list "map" "slice") -}}
    {{- toYaml $json -}}
  {{- else -}}
    {{- $text = regexReplaceAll `[\x{85}\x{2028}\x{2029}]` $text "\n" -}}
    {{- $text = regexReplaceAll `(?m)^%(YAML|TAG)[ \t].*$` $text "" -}}
    {{- $text = regexReplaceAll `(?m)^  (---|\.\.\.)([ \t]+|$)` (indent 2 $text) "- " -}}
    {{- $text = regexReplaceAll `\A  ` $text "- " -}}
    {{- /* The binary keeps the names 007 and no as typed. Inside other text the tag does no harm. */ -}}
    {{- $text = regexReplaceAll `\b(name|namespace|owner|key|from|issuer|issuerKey|passwordFrom):[ \t]+([0-9]|(y|n|yes|no|on|off|true|false)\b)` $text "${1}: !!str ${2}" -}}
    {{- /* Helm's parser lets `<<` override the fields above it, against YAML's rule. Numbered,
    merge keys are ordinary keys, and secretseed.spec.fields resolves them. */ -}}
    {{- range $i, $part := regexSplit `<<[ \t]*:` $text -1 -}}
      {{- if $i }}{{ printf "<<%07d:" $i }}{{ end }}{{ $part -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Adds to .into each field that it lacks: first the mapping .from's own, then those it merges. */}}
{{- define "secretseed.spec.fields" -}}
  {{- if not (kindIs "map" .from) -}}
    {{- fail "The spec has something other than a mapping where a Secret or a `<<` needs one. Set spec to a file that `secretseed validate` accepts." -}}
  {{- end -}}
  {{- $merged := list -}}
  {{- range $field, $value := .from -}}
    {{- if regexMatch `^<<[0-9]{7}$` $field -}}
      {{- $merged = concat $merged (ternary $value (list $value) (kindIs "slice" $value)) -}}
    {{- else if not (hasKey $.into $field) -}}
      {{- $_ := set $.into $field $value -}}
    {{- end -}}
  {{- end -}}
  {{- range $merged -}}
    {{- include "secretseed.spec.fields" (dict "from" . "into" $.into) -}}
  {{- end -}}
{{- end -}}

{{/* Fails unless each of .fields is in .known: a misspelt `export` must not export a Secret. */}}
{{- define "secretseed.spec.knownFields" -}}
  {{- range keys .fields | sortAlpha -}}
    {{- if not (has . $.known) -}}
      {{- fail (printf "The spec has the unknown field %q. Set spec to a file that `secretseed validate` accepts." .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Sets .into.documents to the spec's documents, each as a mapping. */}}
{{- define "secretseed.spec.read" -}}
  {{- if not .text -}}
    {{- fail "Set spec to the text of your spec: --set-file spec=config.yaml" -}}
  {{- else if not (kindIs "string" .text) -}}
    {{- fail "Set spec to text, not to a structure: --set-file spec=config.yaml, or `spec: |` in a values file." -}}
  {{- else if contains "\x00" .text -}}
    {{- fail "The spec is UTF-16 or binary, which Helm cannot keep in its values. Set spec to a file saved as UTF-8." -}}
  {{- else if gt (len .text) 1048576 -}}
    {{- fail "The spec is over the 1 MiB that a ConfigMap holds. Set spec to a part of it, and give the rest to another release with its own `owner`." -}}
  {{- end -}}
  {{- $documents := list -}}
  {{- range include "secretseed.spec.asList" .text | fromYamlArray -}}
    {{- if kindIs "slice" . -}}
      {{- $documents = append $documents (dict "secrets" .) -}}
    {{- else if kindIs "map" . -}}
      {{- $fields := dict -}}
      {{- include "secretseed.spec.fields" (dict "from" . "into" $fields) -}}
      {{- include "secretseed.spec.knownFields" (dict "fields" $fields "known" (list "$schema" "version" "namespace" "owner" "pauseUntil" "secrets")) -}}
      {{- $documents = append $documents $fields -}}
    {{- else if not (kindIs "invalid" .) -}}
      {{- /* On a syntax error, fromYamlArray gives the message as the only item. */ -}}
      {{- fail (printf "The spec is not a YAML list or mapping (%q). Set spec to a file that `secretseed validate` accepts: --set-file spec=config.yaml" (toString . | trunc 200)) -}}
    {{- end -}}
  {{- end -}}
  {{- if not $documents -}}
    {{- fail "The spec is empty. Set spec to the text of your spec: --set-file spec=config.yaml" -}}
  {{- end -}}
  {{- $_ := set .into "documents" $documents -}}
{{- end -}}

{{/* The namespace of the Secrets. It comes from the spec alone, as it does for the binary. */}}
{{- define "secretseed.spec.namespace" -}}
  {{- $spec := dict -}}
  {{- include "secretseed.spec.read" (dict "text" .Values.spec "into" $spec) -}}
  {{- $namespace := "" -}}
  {{- range $spec.documents -}}
    {{- if hasKey . "namespace" -}}
      {{- if not (and (kindIs "string" .namespace) (regexMatch `^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$` (toString .namespace))) -}}
        {{- fail (printf "The spec's namespace reads as %q. Set it to a namespace's name, in quotes if it looks like a number or a boolean." (toString .namespace)) -}}
      {{- else if and $namespace (ne $namespace .namespace) -}}
        {{- fail (printf "The spec names two namespaces, %s and %s. Set one, and use a second release for the other." $namespace .namespace) -}}
      {{- end -}}
      {{- $namespace = .namespace -}}
    {{- end -}}
  {{- end -}}
  {{- $namespace | default "global-secrets" -}}
{{- end -}}

{{/* Fails unless this is a name that a spec may give a Secret. */}}
{{- define "secretseed.spec.checkName" -}}
  {{- if not (and (kindIs "string" .) (regexMatch `^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$` (toString .))) -}}
    {{- fail (printf "A Secret's name in the spec reads as %q. Set it to a valid name, in quotes if it looks like a number or a boolean." (toString .)) -}}
  {{- else if regexMatch `^secretseed-[0-9a-f]{16}$` . -}}
    {{- fail (printf "The spec declares %s, a name kept for the Secrets that hold history. Set another name." .) -}}
  {{- end -}}
{{- end -}}

{{/* Sets .into.NAME, for each declared Secret, to whether it is exported, and .onRequest.NAME where it says so itself. */}}
{{- define "secretseed.spec.exports" -}}
  {{- $spec := dict -}}
  {{- include "secretseed.spec.read" (dict "text" .text "into" $spec) -}}
  {{- $booleans := dict "true" true "yes" true "on" true "y" true "false" false "no" false "off" false "n" false -}}
  {{- $known := list "name" "description" "type" "labels" "annotations" "export" "readers" "rotation" "data" -}}
  {{- $secrets := dict -}}
  {{- $servers := list -}}
  {{- range $spec.documents -}}
    {{- $servers = append $servers .servers -}}
    {{- if not (has (kindOf .secrets) (list "slice" "invalid")) -}}
      {{- fail "Set `secrets` in the spec to a list." -}}
    {{- end -}}
    {{- range .secrets -}}
      {{- $secret := dict -}}
      {{- include "secretseed.spec.fields" (dict "from" . "into" $secret) -}}
      {{- include "secretseed.spec.knownFields" (dict "fields" $secret "known" $known) -}}
      {{- include "secretseed.spec.checkName" (get $secret "name") -}}
      {{- if hasKey $.into $secret.name -}}
        {{- fail (printf "The spec declares %s twice. Set spec to a file that `secretseed validate` accepts." $secret.name) -}}
      {{- end -}}
      {{- $export := ternary $secret.export true (hasKey $secret "export") | toString | lower -}}
      {{- if not (hasKey $booleans $export) -}}
        {{- fail (printf "Set `export` of %s in the spec to true or false." $secret.name) -}}
      {{- end -}}
      {{- $_ := set $.into $secret.name (and (get $booleans $export) (not (hasKey $secret "readers"))) -}}
      {{- if and (hasKey $secret "export") (get $.into $secret.name) -}}
        {{- $_ = set $.onRequest $secret.name true -}}
      {{- end -}}
      {{- $_ = set $secrets $secret.name $secret -}}
    {{- end -}}
  {{- end -}}
  {{- include "secretseed.exports.withhold" (dict "secrets" $secrets "servers" $servers "into" .into) -}}
{{- end -}}

{{/* The spec's owner. */}}
{{- define "secretseed.spec.owner" -}}
  {{- $spec := dict -}}
  {{- include "secretseed.spec.read" (dict "text" .Values.spec "into" $spec) -}}
  {{- $owner := "default" -}}
  {{- range $spec.documents -}}
    {{- $owner = .owner | default $owner -}}
  {{- end -}}
  {{- $owner -}}
{{- end -}}
