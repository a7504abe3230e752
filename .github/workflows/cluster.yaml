name: cluster

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - flux: 2.9.4
          # The oldest supported Flux. docs/reference/platforms.md says what it lacks, and so what is left out.
          - flux: 2.7.5
            tests: >-
              -run "TestFlux/^(upgrade|locks|rollbacks|freezes|incident)"
              -skip "TestFlux/.*/(spares-siblings|claim-leaves-git-without-hold|whole-window)"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The upgrade starts from an earlier commit.
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - uses: fluxcd/flux2/action@v2.9.4
        with:
          version: ${{ matrix.flux }}
      - uses: helm/kind-action@v1
        with:
          cluster_name: fluxguard
          registry: true
          registry_name: kind-registry
          registry_port: 5001
      - name: Let the node pull from localhost, the one name that is pushed to without TLS
        run: docker exec fluxguard-control-plane cp -r /etc/containerd/certs.d/kind-registry:5001 /etc/containerd/certs.d/localhost:5001
      - name: Install Flux, Flux Operator and cert-manager
        run: |
          flux install --components-extra=source-watcher,image-reflector-controller,image-automation-controller
          kubectl apply --server-side -f https://github.com/controlplaneio-fluxcd/flux-operator/releases/download/v0.58.1/install.yaml
          kubectl apply --server-side -f https://github.com/cert-manager/cert-manager/releases/download/v1.21.3/cert-manager.yaml
          kubectl wait deployments --all --all-namespaces --for=condition=Available --timeout=5m
      - run: |
          host=$(docker inspect fluxguard-control-plane --format '{{.NetworkSettings.Networks.kind.Gateway}}')
          make test-cluster CONTEXT=kind-fluxguard IMAGE=localhost:5001/fluxguard HOST_ADDRESS="$host" TESTFLAGS="$TESTS"
        env:
          TESTS: ${{ matrix.tests }}
