# One set of flags for every go command, so that build, test, lint and dist share a build cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-dev)
LDFLAGS := -s -w -X github.com/fluxguard/fluxguard/internal/version.version=$(VERSION)

.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: build test demo generate vet lint clean

include tools/tools.mk

build: ## bin/kubectl-fluxguard, bin/webhook and bin/sandbox
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/... ./test/cmd/sandbox

test: tools build ## every test; narrow it with PKG=./pkg/... TESTFLAGS='-run Lock'
	go test -timeout 20m $(TESTFLAGS) $(or $(PKG),./...)

demo: tools build ## the three denials, against a real API server
	@bin/sandbox test/demo.sh

generate: bin/controller-gen ## deep copies, the CRD and whatever `go generate` makes
	bin/controller-gen object crd paths=./api/... output:crd:dir=manifests/base
	go generate ./...

vet:
	go vet ./...

lint: bin/golangci-lint
	bin/golangci-lint run $(or $(PKG),./...)

clean:
	rm -rf bin dist
