# What commit d0e5a54 stored. Each comment has what must be read from the object below it. Never change an object here.
---
# reads: locked (images only) by alice until 2027-01-04T09:00:00Z ("INC-1") | allows [bob sre] | rolled back from web:2 | held for [the lock on Deployment/shop/web]
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels: {fluxguard.io/locked: images, fluxguard.io/held: "true", kustomize.toolkit.fluxcd.io/reconcile: disabled}
  annotations:
    fluxguard.io/locked-by: alice
    fluxguard.io/lock-reason: INC-1
    fluxguard.io/locked-at: "2027-01-01T00:00:00Z"
    fluxguard.io/lock-expires: "2027-01-04T09:00:00Z"
    fluxguard.io/lock-allow: bob,sre
    fluxguard.io/lock-rollback: web:2
    fluxguard.io/held-for: '{"skip":{"locks":["shop_web_apps_Deployment"]}}'
---
# reads: held for [the lock on Deployment/shop/pay the lock on Namespace/shop] | suspend was false
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: pay
  namespace: shop
  labels: {fluxguard.io/held: "true"}
  annotations: {fluxguard.io/held-for: '{"pause":{"locks":["shop_pay_apps_Deployment","_shop__Namespace"],"was":"false"}}'}
---
# reads: locked | without a hold | transferred to Kustomization/flux-system/b | contested by Kustomization/flux-system/b, dropped: true
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {fluxguard.io/locked: "true", fluxguard.io/transferred: "true"}
  annotations:
    fluxguard.io/lock-hold: "false"
    fluxguard.io/owner: Kustomization/flux-system/b
    fluxguard.io/contested-by: '{"claimant":"Kustomization/flux-system/b","owner":"Kustomization/flux-system/a","letGo":true}'
---
# reads: bans [ghcr.io/acme/web:1.4.2 other@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef]
apiVersion: fluxguard.io/v1alpha1
kind: PoisonImage
metadata: {name: web-1-4}
spec:
  image: ghcr.io/acme/web
  semver: ">=1.4.0 <1.4.3"
  digests: [sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef]
  expires: "2030-01-01T00:00:00Z"
  namespaceSelector: {matchLabels: {tier: prod}}
  strict: true
