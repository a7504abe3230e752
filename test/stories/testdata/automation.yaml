# For docs/how-to/keep-image-automation-off-a-bad-image.md. The plugin waits only for an object that has Flux's finalizer.
apiVersion: image.toolkit.fluxcd.io/v1
kind: ImageRepository
metadata: {namespace: flux-system, name: web, annotations: {fluxsim/tags: 1.4.2 1.4.1 1.4.0}}
spec: {image: ghcr.io/acme/web, interval: 5m}
---
apiVersion: image.toolkit.fluxcd.io/v1
kind: ImagePolicy
metadata: {namespace: flux-system, name: web, finalizers: [finalizers.fluxcd.io]}
spec: {imageRepositoryRef: {name: web}, policy: {semver: {range: 1.x}}}
