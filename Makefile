# One set of flags for every go command, so that build, test, lint and dist share a build cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-dev)
LDFLAGS := -s -w -X github.com/fluxguard/fluxguard/internal/version.version=$(VERSION)

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
IMAGE_PLATFORMS := $(filter linux/%,$(PLATFORMS))

CHART_DIR ?= dist
HELM ?= $(or $(wildcard bin/helm),helm)
# Where `go install` puts the plugin.
PLUGIN = $(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin)/kubectl-fluxguard

.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: build test test-short test-race test-flux test-cluster bench demo docs generate vet lint vulncheck dist image chart install clean

include tools/tools.mk

build: ## the plugin, the webhook, sandbox and fluxsim, in bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/... ./test/cmd/sandbox ./test/cmd/fluxsim
	cp plugins/kubectl_complete-fluxguard bin/

test: tools test-tools build ## every test; narrow it with PKG=./pkg/... TESTFLAGS='-run Lock'
	go test -timeout 20m $(TESTFLAGS) $(or $(PKG),./...)

test-short: ## the tests that need no cluster
	go test -short $(TESTFLAGS) $(or $(PKG),./api/... ./pkg/... ./internal/...)

test-race: tools test-tools ## every test under the race detector, the programs too; needs a C compiler
	CGO_ENABLED=1 go build -race -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...
	CGO_ENABLED=1 GORACE=halt_on_error=1 go test -race -count=1 -timeout 30m $(TESTFLAGS) $(or $(PKG),./...)

test-flux: tools build ## against Flux's own controllers: make test-flux FLUX_BIN=DIR
	$(if $(FLUX_BIN),,$(error set FLUX_BIN to a directory with Flux's controllers))
	FLUX_BIN=$(abspath $(FLUX_BIN)) go test -count=1 -timeout 60m -parallel 6 -v ./test/flux $(TESTFLAGS)

# The architecture of the cluster's nodes.
NODE_ARCH ?= $(shell go env GOARCH)

# The address at which the cluster's Pods reach this machine. test-cluster serves Git there.
HOST_ADDRESS ?=

# The releases that test-cluster upgrades from: that of format 1, and the last one.
FORMAT_1 := d0e5a54
LAST := 3a5bb00
dist/release-%/bin/kubectl-fluxguard:
	mkdir -p dist/release-$* && git archive $* | tar -x -C dist/release-$*
	$(MAKE) -C dist/release-$* build VERSION=v0.0.0-at-$*

# $(call earlier,NAME,COMMIT) gives the tests the plugin and the image of a release.
earlier = -$(1)-plugin '$(CURDIR)/dist/release-$(2)/bin/kubectl-fluxguard' -$(1)-image '$(IMAGE):v0.0.0-at-$(2)'

test-cluster: tools build dist/release-$(FORMAT_1)/bin/kubectl-fluxguard dist/release-$(LAST)/bin/kubectl-fluxguard ## in a throw-away cluster that has Flux: make test-cluster CONTEXT=NAME IMAGE=REPOSITORY
	$(if $(CONTEXT),,$(error name the cluster: make test-cluster CONTEXT=kind-test IMAGE=localhost:5001/fluxguard))
	$(if $(IMAGE),,$(error name the repository to push to: make test-cluster CONTEXT=$(CONTEXT) IMAGE=localhost:5001/fluxguard))
	$(call cross,linux/$(NODE_ARCH),./cmd/... ./test/cmd/standin)
	for c in $(FORMAT_1) $(LAST); do $(MAKE) -C dist/release-$$c image VERSION=v0.0.0-at-$$c IMAGE='$(IMAGE)' IMAGE_PLATFORMS=linux/$(NODE_ARCH) || exit; done
	image=$$(go run ./hack/release -version '$(VERSION)' -platforms linux/$(NODE_ARCH) -push '$(IMAGE)') && \
		go test -count=1 -timeout 90m -parallel 6 -v ./test/flux $(TESTFLAGS) \
		-context '$(CONTEXT)' -image "$$image" -standin '$(CURDIR)/dist/build/linux_$(NODE_ARCH)/standin' -arch $(NODE_ARCH) -host-address '$(HOST_ADDRESS)' \
		$(call earlier,format-1,$(FORMAT_1)) $(call earlier,last,$(LAST))

bench: tools bin/kustomize build ## every target of docs/design/performance.md; narrow it with BENCH='drift freeze'
	go build -o bin/ ./test/bench/...
	@bin/bench $(BENCH)

demo: tools build ## the three denials, against a real API server
	@bin/sandbox test/demo.sh

docs: tools build ## rewrites the output in the tutorial and the how-to pages, and the README's picture, from a real run
	go test -count=1 ./test/stories -run 'TestTutorial|TestHowTo' -update

generate: bin/controller-gen ## deep copies, the CRDs and whatever `go generate` makes
	bin/controller-gen object crd paths=./api/... output:crd:dir=manifests/base
	bin/controller-gen crd:maxDescLen=0 paths=./api/... output:crd:dir=$(KNOWN_CRDS)
	cd tools && ../bin/controller-gen crd:maxDescLen=0 $(addprefix paths=,$(FLUX_APIS)) output:crd:dir=../$(KNOWN_CRDS)
	go generate ./...
	go run ./hack/chart charts/fluxguard/generated

vet:
	go vet ./...

lint: bin/golangci-lint
	bin/golangci-lint run $(or $(PKG),./...)

vulncheck: ## needs to reach Go's database of vulnerabilities
	go run $(GOVULNCHECK) ./cmd/...

# $(call cross,PLATFORMS,PACKAGES) builds into dist/build/OS_ARCH.
cross = for p in $(1); do GOOS=$${p%/*} GOARCH=$${p\#*/} go build -ldflags '$(LDFLAGS)' -o "dist/build/$${p%/*}_$${p\#*/}/" $(2) || exit; done

dist: ## archives, krew manifest and install.yaml; narrow it with PLATFORMS=linux/amd64
	$(call cross,$(PLATFORMS),./cmd/kubectl-fluxguard)
	go run ./hack/release -version '$(VERSION)' -platforms '$(PLATFORMS)' -dist dist

image: ## builds and pushes $(IMAGE):$(VERSION), with no Docker daemon
	$(if $(IMAGE),,$(error name the repository to push to: make image IMAGE=registry.example.com/fluxguard))
	$(call cross,$(IMAGE_PLATFORMS),./cmd/...)
	go run ./hack/release -version '$(VERSION)' -platforms '$(IMAGE_PLATFORMS)' -push '$(IMAGE)'

chart: ## packs the Helm chart, and pushes it under CHARTS: make chart CHARTS=oci://registry.example.com/charts
	$(if $(CHARTS),,$(error name where to push to: make chart CHARTS=oci://registry.example.com/charts))
	$(HELM) package charts/fluxguard --version '$(VERSION:v%=%)' --app-version '$(VERSION)' --destination '$(CHART_DIR)'
	$(HELM) push '$(CHART_DIR)/fluxguard-$(VERSION:v%=%).tgz' '$(CHARTS)' $(PUSH_FLAGS)

# The platforms of the nodes of kubectl's present cluster.
NODE_PLATFORMS = $(sort $(filter linux/%,$(shell kubectl get nodes -o 'jsonpath={range .items[*].status.nodeInfo}{.operatingSystem}/{.architecture} {end}')))

install: ## installs the plugin, pushes the image, and installs and checks the webhook: make install IMAGE=REPOSITORY INSTALL_FLAGS=...
	$(if $(IMAGE),,$(error name the repository to push to: make install IMAGE=registry.example.com/fluxguard))
	go install -ldflags '$(LDFLAGS)' ./cmd/kubectl-fluxguard
	$(MAKE) image IMAGE_PLATFORMS='$(or $(NODE_PLATFORMS),$(IMAGE_PLATFORMS))'
	'$(PLUGIN)' install --image '$(IMAGE):$(subst +,_,$(VERSION))' $(INSTALL_FLAGS)
	'$(PLUGIN)' check

clean:
	rm -rf bin dist
