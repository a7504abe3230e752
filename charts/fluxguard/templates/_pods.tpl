{{/* Sets the image, the resources and the scheduling of both Deployments. */}}
{{- define "fluxguard.pods" -}}
  {{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | replace "+" "_") -}}
  {{- with .Values.image.digest }}{{ $image = printf "%s@%s" $image . }}{{ end -}}

  {{- range $name, $resources := dict "fluxguard" .Values.resources "fluxguard-drift-watcher" .Values.driftWatcher.resources -}}
    {{- with get $.objects (print "Deployment/fluxguard-system/" $name) -}}
      {{- $pod := .spec.template -}}
      {{- $container := first $pod.spec.containers -}}
      {{- $_ := mergeOverwrite $container (dict "image" $image "resources" (deepCopy $resources)) -}}
      {{- with $.Values.image.pullPolicy }}{{ $_ = set $container "imagePullPolicy" . }}{{ end -}}
      {{- range $key, $value := pick $.Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" -}}
        {{- if $value }}{{ $_ = mergeOverwrite $pod.spec (dict $key (deepCopy $value)) }}{{ end -}}
      {{- end -}}
      {{- /* The selectors need our own labels, so those win. */ -}}
      {{- with $.Values.podLabels }}{{ $_ = merge $pod.metadata (dict "labels" (deepCopy .)) }}{{ end -}}
      {{- with $.Values.podAnnotations }}{{ $_ = mergeOverwrite $pod.metadata (dict "annotations" (deepCopy .)) }}{{ end -}}
    {{- end -}}
  {{- end -}}

  {{- with .Values.replicas }}{{ $_ := set $.webhook.spec "replicas" . }}{{ end -}}
  {{- range $key, $value := pick .Values "priorityClassName" "topologySpreadConstraints" -}}
    {{- if $value }}{{ $_ := set $.webhook.spec.template.spec $key $value }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- define "fluxguard.monitoring" -}}
  {{- range .objects -}}
    {{- if hasPrefix "monitoring.coreos.com/" .apiVersion -}}
      {{- $_ := mergeOverwrite .metadata.labels $.Values.monitoring.labels -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
