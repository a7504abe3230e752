{{/* Decides whether cert-manager issues the certificate. Under auto, an installation keeps the issuer that it has. */}}
{{- define "fluxguard.chooseIssuer" -}}
  {{- $choice := get .components "cert-manager" | toString -}}
  {{- if and .Values.caBundle (eq $choice "true") -}}
    {{- fail "caBundle is for a certificate of your own, and not for one from cert-manager" -}}
  {{- else if eq $choice "auto" -}}
    {{- $isIssuer := false -}}
    {{- if and (.Capabilities.APIVersions.Has "cert-manager.io/v1") (not .Values.caBundle) -}}
      {{- $secret := lookup "v1" "Secret" "fluxguard-system" "fluxguard-tls" -}}
      {{- $notes := dig "metadata" "annotations" dict $secret -}}
      {{- /* cert-manager's annotations stay on a Secret in which the plugin or the chart has replaced the certificate. */ -}}
      {{- $isLeftByIt := and (eq (get $notes "cert-manager.io/certificate-name") "fluxguard") (not (hasKey $notes "fluxguard.io/certificate-expires")) -}}
      {{- $isIssuer = or (empty $secret) $isLeftByIt (not (empty (lookup "cert-manager.io/v1" "Certificate" "fluxguard-system" "fluxguard"))) -}}
    {{- end -}}
    {{- $_ := set .components "cert-manager" $isIssuer -}}
  {{- end -}}
{{- end -}}

{{/* Without cert-manager, names the CA in the webhook configuration. */}}
{{- define "fluxguard.certificate" -}}
  {{- if not (get .components "cert-manager") -}}
    {{- $bundle := b64enc .Values.caBundle -}}
    {{- if not $bundle -}}
      {{- include "fluxguard.secret" . -}}
      {{- $bundle = index .objects "Secret/fluxguard-system/fluxguard-tls" "data" "ca.crt" -}}
    {{- end -}}
    {{- range .configuration.webhooks }}{{ $_ := set .clientConfig "caBundle" $bundle }}{{ end -}}
  {{- end -}}
{{- end -}}

{{/*
Keeps the certificate that the chart or the plugin has made, until the last of its ten years. A new one comes from a CA
whose key is not kept. The CAs of the present configuration stay trusted, because a Pod serves its old certificate for a while.
*/}}
{{- define "fluxguard.secret" -}}
  {{- $format := "2006-01-02T15:04:05Z" -}}
  {{- $present := lookup "v1" "Secret" "fluxguard-system" "fluxguard-tls" -}}
  {{- $annotations := dig "metadata" "annotations" dict $present -}}
  {{- $expires := get $annotations "fluxguard.io/certificate-expires" -}}
  {{- if and $present (not $expires) (ne (get $annotations "cert-manager.io/certificate-name") "fluxguard") -}}
    {{- fail "the Secret fluxguard-system/fluxguard-tls has a certificate of your own: name its CA in caBundle, or delete the Secret to have the chart make one" -}}
  {{- end -}}

  {{- $data := $present.data -}}
  {{- if lt $expires (dateInZone $format (now | dateModify "8760h") "UTC") -}}
    {{- $name := "fluxguard.fluxguard-system.svc" -}}
    {{- $authority := genCA "fluxguard-ca" 3650 -}}
    {{- $serving := genSignedCert $name nil (list $name) 3650 $authority -}}
    {{- $trusted := "" -}}
    {{- with lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" "fluxguard" -}}
      {{- $trusted = (first .webhooks).clientConfig.caBundle | default "" | b64dec -}}
    {{- end -}}
    {{- $data = dict "tls.crt" (b64enc $serving.Cert) "tls.key" (b64enc $serving.Key) "ca.crt" (print $authority.Cert $trusted | b64enc) -}}
    {{- $expires = dateInZone $format (now | dateModify "87600h") "UTC" -}}
  {{- end -}}

  {{- $_ := set .objects "Secret/fluxguard-system/fluxguard-tls" (dict "apiVersion" "v1" "kind" "Secret" "type" "kubernetes.io/tls" "data" $data
    "metadata" (dict "namespace" "fluxguard-system" "name" "fluxguard-tls" "annotations" (dict "fluxguard.io/certificate-expires" $expires))) -}}
{{- end -}}
