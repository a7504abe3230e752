#!/usr/bin/env bash
# Plays the three denials and `owners` with real kubectl. `make demo` runs it in the sandbox.
# It fails if a command that should succeed does not, or if fluxguard lets a wrong write through.
set -euo pipefail

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' plain=$'\e[0m'; fi

say() { printf '\n%s# %s%s\n' "$bold" "$1" "$plain"; }

run() {
	printf '$ %s\n' "$1"
	eval "$1" 2>&1
}

refused() {
	local output
	if output=$(run "$1") || [[ $output != *'fluxguard.io" denied'* ]]; then
		printf '%s\ndemo: fluxguard should have refused that\n' "$output" >&2
		exit 1
	fi
	printf '%s\n' "$output"
}

# No Flux controller runs here, so this sends what kustomize-controller sends for Kustomization $1.
flux_applies_namespace() {
	kubectl apply --server-side --force-conflicts --field-manager=kustomize-controller \
		--as=system:serviceaccount:flux-system:kustomize-controller -f - <<-EOF
			{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {
			  kustomize.toolkit.fluxcd.io/namespace: flux-system, kustomize.toolkit.fluxcd.io/name: $1}}}
		EOF
}

kustomization() {
	kubectl apply -f - <<-EOF
		{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {namespace: flux-system, name: $1},
		 spec: {interval: 10m, prune: true, sourceRef: {kind: GitRepository, name: fleet}}}
	EOF
}

set_up() {
	kubectl create namespace flux-system
	kubectl apply -f - <<-EOF
		{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {namespace: flux-system, name: fleet},
		 spec: {interval: 1m, url: "https://git.example.com/fleet"}}
	EOF
	kustomization platform
	kustomization team-shop
	flux_applies_namespace platform
	kubectl -n flux-system patch kustomization platform --subresource=status --type=merge --patch '{"status": {
		"observedGeneration": 1, "inventory": {"entries": [{"id": "_shop__Namespace", "v": "v1"}]},
		"conditions": [{"type": "Ready", "status": "True", "reason": "ReconciliationSucceeded", "message": "Applied",
			"observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}'
	kubectl -n shop create deployment web --image=ghcr.io/acme/web:1.4.1
}
set_up >/dev/null

say 'Lock a workload during an incident'
run 'kubectl fluxguard lock -n shop deploy/web -m "INC-4211: leave as is" --for 2h'
refused 'kubectl -n shop set image deploy/web web=ghcr.io/acme/web:1.4.2'
run 'kubectl fluxguard unlock -n shop deploy/web'

say 'Keep a bad image out of the cluster'
run 'kubectl fluxguard poison add ghcr.io/acme/web:1.4.2 -m "corrupts the cart table"'
refused 'kubectl -n shop set image deploy/web web=ghcr.io/acme/web:1.4.2'
run 'kubectl -n shop set image deploy/web web=ghcr.io/acme/web:1.4.3'

say 'Stop a second Kustomization from taking over a Namespace'
run 'kubectl fluxguard owners ns/shop'
refused 'flux_applies_namespace team-shop'
