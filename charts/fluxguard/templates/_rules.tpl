{{/* If no rule is enforced, an outage must block nothing either. The component warn sees to that. */}}
{{- define "fluxguard.chooseWarn" -}}
  {{- if and (eq (len .Values.modes) 5) (not (has "enforce" (values .Values.modes))) -}}
    {{- $_ := set .components "warn" true -}}
  {{- end -}}
{{- end -}}

{{- define "fluxguard.modes" -}}
  {{- $container := first .webhook.spec.template.spec.containers -}}
  {{- $args := concat $container.args .Values.extraArgs -}}
  {{- $usual := ternary "warn" "enforce" .components.warn -}}
  {{- range $rule := list "lock" "poison" "owner" "release" "protect" -}}
    {{- $mode := dig $rule $usual $.Values.modes | default "off" -}}
    {{- if ne $mode $usual }}{{ $args = append $args (printf "--mode=%s=%s" $rule $mode) }}{{ end -}}
  {{- end -}}
  {{- $_ := set $container "args" $args -}}
{{- end -}}

{{/* Gives the webhook its configuration file, with the rights and the rules that the file needs. */}}
{{- define "fluxguard.config" -}}
  {{- with $config := .Values.config -}}
    {{- $file := print (toYaml $config) "\n" -}}
    {{- $_ := set $.objects "ConfigMap/fluxguard-system/fluxguard-config" (dict "apiVersion" "v1" "kind" "ConfigMap"
      "metadata" (dict "namespace" "fluxguard-system" "name" "fluxguard-config") "data" (dict "config.yaml" $file)) -}}

    {{- $pod := $.webhook.spec.template -}}
    {{- $container := first $pod.spec.containers -}}
    {{- $_ = merge $pod.metadata (dict "annotations" (dict "fluxguard.io/config-checksum" (sha256sum $file))) -}}
    {{- $_ = set $pod.spec "volumes" (append $pod.spec.volumes (dict "name" "config" "configMap" (dict "name" "fluxguard-config"))) -}}
    {{- $_ = set $container "volumeMounts" (append $container.volumeMounts (dict "name" "config" "mountPath" "/etc/fluxguard/config" "readOnly" true)) -}}
    {{- $_ = set $container "args" (append $container.args "--config=/etc/fluxguard/config/config.yaml") -}}

    {{- $role := get $.objects "ClusterRole/fluxguard" -}}
    {{- range $config.trackedKinds -}}
      {{- $parts := splitList "." . -}}
      {{- /* A template cannot ask for the plural, so it guesses as `install --export` does. */ -}}
      {{- $resource := regexReplaceAll "ys$" (regexReplaceAll "ss$" (print (lower (first $parts)) "s") "ses") "ies" -}}
      {{- $_ = set $role "rules" (append $role.rules (dict "apiGroups" (list (join "." (rest $parts))) "resources" (list $resource) "verbs" (list "get" "list" "watch" "patch"))) -}}
    {{- end -}}
    {{- range $config.imageKinds -}}
      {{- $target := dict "apiGroups" (list (join "." (rest (splitList "." .kind)))) "resources" (list .resource) -}}
      {{- $_ = set $role "rules" (append $role.rules (merge (dict "verbs" (list "get")) $target)) -}}
      {{- range $.configuration.webhooks -}}
        {{- if eq .name "poison-open.fluxguard.io" -}}
          {{- $_ = set . "rules" (append .rules (merge (dict "apiVersions" (list "*") "operations" (list "CREATE" "UPDATE")) $target)) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
