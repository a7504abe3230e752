# The programs and CRDs that the sandbox and the tests run. All of them land under bin/.

KUBERNETES := 1.34.3
CLUSTER := kubernetes-server=$(KUBERNETES) kubernetes-client=$(KUBERNETES) etcd=3.4.16 kubernetes-helm=4.2.0 flux=2.8.8
HELM3 := kubernetes-helm=3.19.0
LINTER := golangci-lint=2.12.2

FLUX_APIS := $(shell sed -n 's/^	_ "\(.*\)"/\1/p' tools/flux.go)

# $(call conda,ENVIRONMENT,PACKAGES)
conda = rm -rf bin/.conda/$(1) && micromamba create --quiet --yes --override-channels --channel conda-forge --prefix '$(CURDIR)/bin/.conda/$(1)' $(2)

.PHONY: tools
tools: bin/.cluster bin/crds/.flux

bin/.cluster: tools/tools.mk
ifneq ($(shell command -v micromamba),)
	$(call conda,cluster,$(CLUSTER))
	$(call conda,helm3,$(HELM3))
	for p in etcd kube-apiserver kube-controller-manager kubectl helm flux; do ln -sf .conda/cluster/bin/$$p bin/$$p; done
	ln -sf .conda/helm3/bin/helm bin/helm3
else
	mkdir -p bin && assets=$$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 use '$(basename $(KUBERNETES)).x' -p path) && ln -sf "$$assets"/* bin/
endif
	@touch $@

bin/golangci-lint: tools/tools.mk
	$(call conda,lint,$(LINTER))
	ln -sf .conda/lint/bin/golangci-lint $@ && touch $@

bin/controller-gen: tools/go.mod
	go -C tools build -o ../$@ sigs.k8s.io/controller-tools/cmd/controller-gen && touch $@

bin/crds/.flux: bin/controller-gen tools/flux.go
	cd tools && ../bin/controller-gen crd:maxDescLen=0 $(addprefix paths=,$(FLUX_APIS)) output:crd:dir=../bin/crds
	@touch $@
