{{/*
The chart hands the spec to the binary as text. It reads only the top-level `namespace` and `owner`,
which say where the rights belong. Whatever leaves those in doubt fails the render.
*/}}

{{/* Sets .into.FILE to the text of each file of the spec, from the .values `spec` and `specs`. */}}
{{- define "secretseed.spec.files" -}}
  {{- range $file, $text := .values.specs -}}
    {{- if not (regexMatch `^\w[-.\w]*\.(yaml|yml|json)$` $file) -}}
      {{- fail (printf "Set specs to files with names such as shop.yaml, not %q. In a flag, escape the dot: --set-file 'specs.shop\\.yaml=shop.yaml'" $file) -}}
    {{- else if not (kindIs "invalid" $text) -}}
      {{- $_ := set $.into $file $text -}}
    {{- end -}}
  {{- end -}}
  {{- if and .values.spec (hasKey .into "spec.yaml") -}}
    {{- fail "Set either spec or the file spec.yaml of specs: spec is stored under that name." -}}
  {{- else if .values.spec -}}
    {{- $_ := set .into "spec.yaml" .values.spec -}}
  {{- else if not .into -}}
    {{- fail "Set spec to the text of your spec: --set-file spec=config.yaml. For several files, set specs." -}}
  {{- end -}}
  {{- $size := 0 -}}
  {{- range $file, $text := .into -}}
    {{- if not (kindIs "string" $text) -}}
      {{- fail "Set spec, and each file of specs, to text and not to a structure: --set-file spec=config.yaml, or `spec: |` in a values file." -}}
    {{- else if contains "\x00" $text -}}
      {{- fail (printf "%s is UTF-16 or binary, which Helm cannot keep in its values. Set it to a file saved as UTF-8." $file) -}}
    {{- end -}}
    {{- $size = add $size (len $text) -}}
  {{- end -}}
  {{- if gt $size 1048576 -}}
    {{- fail "The spec is over the 1 MiB that a ConfigMap holds. Set spec to a part of it, and give the rest to another release with its own `owner`." -}}
  {{- end -}}
{{- end -}}

{{/* A file's text as one list with an item for each document, on the same lines. Helm's parser would stop after the first. */}}
{{- define "secretseed.spec.asList" -}}
  {{- $text := . | replace "\ufeff" "" | replace "\r\n" "\n" | replace "\r" "\n" -}}
  {{- /* Some JSON is not YAML: a leading tab, a surrogate pair, one value after another. */ -}}
  {{- $json := $text | nospace | replace "}{" "},{" | replace "}[" "},[" | replace "]{" "],{" | replace "][" "],[" | printf "[%s]" | fromJsonArray -}}
  {{- if has (kindOf (first $json)) (list "map" "slice") -}}
    {{- toJson $json -}}
  {{- else -}}
    {{- $indent := "- " -}}
    {{- range splitList "\n" $text -}}
      {{- if has (trunc 4 .) (list "---" "--- " "---\t" "..." "... " "...\t") -}}
        {{- print "- " (substr 3 -1 . | trim) "\n" -}}
      {{- else if or (hasPrefix "%YAML" .) (hasPrefix "%TAG" .) -}}
        {{- print $indent "\n" -}}
      {{- else -}}
        {{- print $indent . "\n" -}}
      {{- end -}}
      {{- $indent = "  " -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* The value that the spec in .values gives to the top-level .field, or else .default. */}}
{{- define "secretseed.spec.field" -}}
  {{- $files := dict -}}
  {{- include "secretseed.spec.files" (dict "values" .values "into" $files) -}}
  {{- $found := "" -}}
  {{- $empty := true -}}
  {{- range $file, $text := $files -}}
    {{- range include "secretseed.spec.asList" $text | fromYamlArray -}}
      {{- $empty = and $empty (kindIs "invalid" .) -}}
      {{- if not (has (kindOf .) (list "map" "slice" "invalid")) -}}
        {{- /* On a syntax error, fromYamlArray gives the message as the only item. */ -}}
        {{- fail (printf "%s is not a YAML list or mapping (%q). Set it to a file that `secretseed validate` accepts: --set-file spec=config.yaml" $file (toString . | trunc 200)) -}}
      {{- else if and (kindIs "map" .) (hasKey . $.field) -}}
        {{- $value := get . $.field -}}
        {{- if not (and (kindIs "string" $value) $value) -}}
          {{- fail (printf "The %s in %s reads as %v. Set it to a name, in quotes if it looks like a number or a boolean." $.field $file $value) -}}
        {{- else if and $found (ne $found $value) -}}
          {{- fail (printf "The spec names two %ss, %s and %s. Set one, and use a second release for the other." $.field $found $value) -}}
        {{- end -}}
        {{- $found = $value -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- if $empty -}}
    {{- fail "The spec is empty. Set spec to the text of your spec: --set-file spec=config.yaml" -}}
  {{- end -}}
  {{- $found | default .default -}}
{{- end -}}

{{/* The namespace of the Secrets. It comes from the spec alone, as it does for the binary. */}}
{{- define "secretseed.spec.namespace" -}}
  {{- include "secretseed.spec.field" (dict "values" .Values "field" "namespace" "default" "global-secrets") -}}
{{- end -}}

{{/* The end of the names by which the binary finds the objects that are meant for the spec's owner. */}}
{{- define "secretseed.spec.ownerHash" -}}
  {{- include "secretseed.spec.field" (dict "values" .Values "field" "owner" "default" "default") | sha256sum | trunc 8 -}}
{{- end -}}
