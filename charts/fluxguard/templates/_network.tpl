{{- define "fluxguard.network" -}}
  {{- with get .objects "NetworkPolicy/fluxguard-system/fluxguard" -}}
    {{- if get $.components "host-network" -}}
      {{- fail "a NetworkPolicy cannot select Pods on the nodes' network: turn the component network-policy off" -}}
    {{- else if not $.Values.networkPolicy.controlPlane -}}
      {{- fail "the component network-policy needs networkPolicy.controlPlane: a chart cannot know those addresses, and a wrong policy is an outage" -}}
    {{- end -}}
    {{- $peers := list -}}
    {{- range $.Values.networkPolicy.controlPlane }}{{ $peers = append $peers (dict "ipBlock" (dict "cidr" .)) }}{{ end -}}
    {{- $_ := set (first .spec.ingress) "from" $peers -}}
    {{- if $.Values.networkPolicy.metricsFrom }}{{ $_ = set (last .spec.ingress) "from" $.Values.networkPolicy.metricsFrom }}{{ end -}}
  {{- end -}}

  {{- /* Where Flux's namespace is seen to have no other policy, ours would only shut others out. */ -}}
  {{- if and .components.notify (lookup "v1" "Namespace" "" "flux-system") -}}
    {{- $others := list -}}
    {{- range (lookup "networking.k8s.io/v1" "NetworkPolicy" "flux-system" "").items -}}
      {{- if ne .metadata.name "fluxguard-notify" }}{{ $others = append $others . }}{{ end -}}
    {{- end -}}
    {{- if not $others }}{{ $_ := unset .objects "NetworkPolicy/flux-system/fluxguard-notify" }}{{ end -}}
  {{- end -}}
{{- end -}}
