# The programs and CRDs that the sandbox and the tests run. All of them land under bin/.

KUBERNETES := 1.34.3
CLUSTER := kubernetes-server=$(KUBERNETES) kubernetes-client=$(KUBERNETES) kubernetes-helm=4.2.0 flux=2.8.8
HELM3 := kubernetes-helm=3.19.0
LINTER := golangci-lint=2.12.2
ACTION := actionlint=1.7.12 shellcheck=0.11.0 jq=1.8.2
SIGNING := cosign=3.0.4 syft=1.44.0
GOVULNCHECK := golang.org/x/vuln/cmd/govulncheck@v1.11.0
KUSTOMIZE := kustomize=5.8.1
KREW := v0.4.3
CERT_MANAGER := github.com/cert-manager/cert-manager@v1.21.3

FLUX_APIS := $(shell sed -n 's/^	_ "\(.*\)"/\1/p' tools/flux.go)
# The CRDs that diff knows without being told. The sandbox installs Flux's from there.
KNOWN_CRDS := internal/diff/validate/crds

# $(call conda,ENVIRONMENT,PACKAGES)
conda = rm -rf bin/.conda/$(1) && micromamba create --quiet --yes --override-channels --channel conda-forge --prefix '$(CURDIR)/bin/.conda/$(1)' $(2)

.PHONY: tools test-tools
tools: bin/.cluster bin/etcd bin/crds/.flux
test-tools: bin/krew bin/cert-manager-crds.yaml bin/promtool bin/actionlint bin/cosign

bin/.cluster: tools/tools.mk
ifneq ($(shell command -v micromamba),)
	$(call conda,cluster,$(CLUSTER))
	$(call conda,helm3,$(HELM3))
	for p in kube-apiserver kube-controller-manager kubectl helm flux; do ln -sf .conda/cluster/bin/$$p bin/$$p; done
	ln -sf .conda/helm3/bin/helm bin/helm3
else
	mkdir -p bin && assets=$$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 use '$(basename $(KUBERNETES)).x' -p path) && ln -sf "$$assets"/kube* bin/
endif
	@touch $@

# With conda-forge's etcd 3.4, the API server cannot serve lists from its cache, as it does in a real cluster.
# So a newer one is built, and goes beside the rest of the control plane.
bin/etcd: tools/etcd/go.mod bin/.cluster
	go -C tools/etcd build -o ../../bin/.conda/cluster/bin/etcd go.etcd.io/etcd/server/v3
	ln -sf .conda/cluster/bin/etcd $@ && touch $@

bin/golangci-lint: tools/tools.mk
	$(call conda,lint,$(LINTER))
	ln -sf .conda/lint/bin/golangci-lint $@ && touch $@

bin/actionlint: tools/tools.mk
ifneq ($(shell command -v micromamba),)
	$(call conda,action,$(ACTION))
	for p in actionlint shellcheck jq; do ln -sf .conda/action/bin/$$p bin/$$p; done && touch $@
endif

bin/cosign: tools/tools.mk
ifneq ($(shell command -v micromamba),)
	$(call conda,signing,$(SIGNING))
	for p in cosign syft; do ln -sf .conda/signing/bin/$$p bin/$$p; done && touch $@
endif

bin/kustomize: tools/tools.mk
	$(call conda,kustomize,$(KUSTOMIZE))
	ln -sf .conda/kustomize/bin/kustomize $@ && touch $@

bin/controller-gen: tools/go.mod
	go -C tools build -o ../$@ sigs.k8s.io/controller-tools/cmd/controller-gen && touch $@

bin/crds/.flux: $(wildcard $(KNOWN_CRDS)/*.fluxcd.io_*.yaml)
	mkdir -p bin/crds && cp $^ bin/crds && touch $@

# Not in go.mod here: krew's old client-go cannot share a module with controller-gen.
bin/krew: tools/tools.mk
	GOBIN='$(CURDIR)/bin' go install sigs.k8s.io/krew/cmd/krew@$(KREW) sigs.k8s.io/krew/cmd/validate-krew-manifest@$(KREW) && touch $@

bin/cert-manager-crds.yaml: tools/tools.mk
	mkdir -p bin && go mod download $(CERT_MANAGER)
	for f in "$$(go env GOMODCACHE)"/$(CERT_MANAGER)/deploy/crds/cert-manager.io_*.yaml; do echo --- && cat "$$f" || exit; done > $@

# conda-forge has no promtool. Take the one on PATH, or unpack Debian's without installing it.
bin/promtool:
	mkdir -p bin/.deb
	ln -sf "$$(command -v promtool || echo .deb/usr/bin/promtool)" $@
	test -x $@ || (cd bin/.deb && { apt-get download promtool || apt-get download prometheus; } 2>/dev/null && dpkg-deb --fsys-tarfile *.deb | tar -x ./usr/bin/promtool) \
		|| { rm $@; echo 'found no promtool: the test of the alert rules needs one on PATH'; }
