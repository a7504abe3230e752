{{/* Makes the changes of each component that is on. */}}
{{- define "fluxguard.components" -}}
  {{- if eq (toString .components.oncall) "auto" -}}
    {{- $_ := set .components "oncall" (not (empty (lookup "v1" "Namespace" "" "flux-system"))) -}}
  {{- end -}}
  {{- range .Files.Get "generated/components.yaml" | fromYamlArray -}}
    {{- if get $.components .name -}}
      {{- range .changes -}}
        {{- include "fluxguard.change" (dict "objects" $.objects "change" .) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Makes one change, as hack/chart describes it. A path that leads nowhere ends in a map that nothing prints. */}}
{{- define "fluxguard.change" -}}
  {{- $at := .objects -}}
  {{- range $step := initial .change.path -}}
    {{- $next := dict -}}
    {{- if kindIs "slice" $at -}}
      {{- range $at }}{{ if eq .name $step }}{{ $next = . }}{{ end }}{{ end -}}
    {{- else if hasKey $at $step -}}
      {{- $next = get $at $step -}}
    {{- end -}}
    {{- $at = $next -}}
  {{- end -}}

  {{- $key := last .change.path -}}
  {{- $value := .change.value -}}
  {{- if eq .change.operation "extend" -}}
    {{- $value = concat (get $at $key | default list) $value -}}
  {{- else if eq .change.operation "drop" -}}
    {{- $value = list -}}
    {{- range get $at $key | default list }}{{ if ne .name $.change.value }}{{ $value = append $value . }}{{ end }}{{ end -}}
  {{- end -}}
  {{- $_ := set $at $key $value -}}
  {{- if eq .change.operation "unset" }}{{ $_ = unset $at $key }}{{ end -}}
{{- end -}}
