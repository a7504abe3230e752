{{- /*
generated/ has the objects of manifests/base by Kind/namespace/name, and the changes that each component makes.
Each of the templates below edits those objects in place, and prints nothing.
*/ -}}
{{- $objects := .Files.Get "generated/base.yaml" | fromYaml -}}
{{- $install := dict "Values" .Values "Chart" .Chart "Files" .Files "Capabilities" .Capabilities "objects" $objects -}}
{{- $_ := set $install "components" (deepCopy .Values.components) -}}
{{- $_ = set $install "webhook" (get $objects "Deployment/fluxguard-system/fluxguard") -}}
{{- $_ = set $install "configuration" (get $objects "ValidatingWebhookConfiguration/fluxguard") -}}

{{- range list "chooseIssuer" "chooseWarn" "components" "modes" "config" "pods" "certificate" "network" "monitoring" -}}
  {{- include (print "fluxguard." .) $install -}}
{{- end -}}

{{- /* Helm needs the namespace of its release before it applies anything. */ -}}
{{- if or (not .Values.createNamespace) (eq .Release.Namespace "fluxguard-system") -}}
  {{- $_ = unset $objects "Namespace/fluxguard-system" -}}
{{- end -}}

{{- range $objects -}}
  {{- /* The bans, the Freezes and the history outlast an uninstall, which is also Flux's remedy for a failed release. */ -}}
  {{- if has .kind (list "CustomResourceDefinition" "Namespace") -}}
    {{- $_ = merge .metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) -}}
  {{- end }}
---
{{ toYaml . }}
{{- end }}
