apiVersion: v2
name: fluxguard
description: Keeps Flux from undoing your rollback, deploying a bad image again, or deleting your data
type: application
# `make chart` sets both versions.
version: 0.0.0-dev
appVersion: v0.0.0-dev
kubeVersion: ">=1.30.0-0"
home: https://github.com/fluxguard/fluxguard
annotations:
  artifacthub.io/license: Apache-2.0
