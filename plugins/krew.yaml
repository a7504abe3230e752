# The krew manifest, less what only a release knows. `make dist` fills in the version and the
# checksums and writes dist/fluxguard.yaml, because krew wants the file named after the plugin.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: fluxguard
spec:
  version: v0.0.0
  homepage: https://github.com/fluxguard/fluxguard
  shortDescription: Guard rails for clusters run by Flux
  description: |
    Lock a workload during an incident, keep a known-bad image out of the
    cluster, stop two Flux objects from fighting over one resource, and find
    drift. An admission webhook enforces the rules; this plugin drives it.
  caveats: |
    Locks and poison images are enforced once the webhook is in the cluster:
      kubectl fluxguard install
    To set up shell completion:
      kubectl fluxguard completion --help
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: https://github.com/fluxguard/fluxguard/releases/download/v0.0.0/fluxguard_v0.0.0_linux_amd64.tar.gz
      sha256: ""
      bin: kubectl-fluxguard
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: https://github.com/fluxguard/fluxguard/releases/download/v0.0.0/fluxguard_v0.0.0_linux_arm64.tar.gz
      sha256: ""
      bin: kubectl-fluxguard
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: https://github.com/fluxguard/fluxguard/releases/download/v0.0.0/fluxguard_v0.0.0_darwin_amd64.tar.gz
      sha256: ""
      bin: kubectl-fluxguard
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: https://github.com/fluxguard/fluxguard/releases/download/v0.0.0/fluxguard_v0.0.0_darwin_arm64.tar.gz
      sha256: ""
      bin: kubectl-fluxguard
    - selector:
        matchLabels: {os: windows, arch: amd64}
      uri: https://github.com/fluxguard/fluxguard/releases/download/v0.0.0/fluxguard_v0.0.0_windows_amd64.tar.gz
      sha256: ""
      bin: kubectl-fluxguard.exe
    - selector:
        matchLabels: {os: windows, arch: arm64}
      uri: https://github.com/fluxguard/fluxguard/releases/download/v0.0.0/fluxguard_v0.0.0_windows_arm64.tar.gz
      sha256: ""
      bin: kubectl-fluxguard.exe
