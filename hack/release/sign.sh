#!/usr/bin/env bash
# sign.sh DIST IMAGE CHART [FLAG...]: signs a release, and attaches the SBOM of its image.
# IMAGE and CHART are references with a digest. Each FLAG goes to cosign, which signs without a key unless it gets --key.
set -euo pipefail
dist=${1:?} image=${2:?} chart=${3:?}
shift 3
for reference in "$image" "$chart"; do
	[[ $reference == *@sha256:* ]] || { echo "$reference has no digest, and a tag could move before it is signed" >&2; exit 1; }
done

SYFT_CHECK_FOR_APP_UPDATE=false syft scan --quiet "registry:$image" --output "spdx-json=$dist/sbom.spdx.json"
cosign sign --yes "$@" --recursive "$image"
cosign attest --yes "$@" --type spdxjson --predicate "$dist/sbom.spdx.json" "$image"
cosign sign --yes "$@" "$chart"
cosign sign-blob --yes "$@" --bundle "$dist/checksums.txt.sigstore.json" "$dist/checksums.txt"
