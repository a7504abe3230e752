# fluxguard always runs in the namespace fluxguard-system. The chart creates that namespace, unless the release is in it.
# Set this to false if your repository declares the namespace.
createNamespace: true

image:
  repository: ghcr.io/fluxguard/fluxguard
  # The default is the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: ""
# Secrets in fluxguard-system, as in [{name: mirror}].
imagePullSecrets: []

# enforce, warn or off, for each of the rules lock, poison, owner, release and protect. A rule that is not named is enforced.
modes: {}

# docs/reference/configuration.md says what each component does.
components:
  # auto uses cert-manager if the cluster has it at the first install. Without cert-manager, the chart makes the certificate.
  cert-manager: auto
  # auto adds the Role if the namespace flux-system exists.
  oncall: auto
  drift-watcher: false
  host-network: false
  monitoring: false
  network-policy: false
  no-protect-data: false
  no-release-rule: false
  notify: false
  owner-all-kinds: false
  protect-data: false
  warn: false

# The CA, in PEM, of your own certificate in the Secret fluxguard-tls.
caBundle: ""

networkPolicy:
  # The ranges of addresses from which the API servers call Pods. The component network-policy needs them.
  controlPlane: []
  # The peers that may read the metrics. The default is Prometheus, in any namespace.
  metricsFrom: []

monitoring:
  # The labels by which your Prometheus selects the ServiceMonitor and the alerts.
  labels: {}

# The content of the configuration file: tools, trackedKinds and imageKinds.
config: {}
# Further flags of the webhook.
extraArgs: []

# These two are for the webhook. What you set in resources is laid over the defaults.
replicas: null
resources: {}
driftWatcher:
  resources: {}

# These are for the webhook and the drift watcher.
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}

# These two replace the webhook's defaults.
priorityClassName: ""
topologySpreadConstraints: []
