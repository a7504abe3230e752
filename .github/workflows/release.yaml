name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  vulnerabilities:
    uses: ./.github/workflows/vulnerabilities.yaml

  publish:
    needs: [ci, vulnerabilities]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
      # For signatures and provenance, which name this workflow and need no key.
      id-token: write
      attestations: write
    env:
      VERSION: ${{ github.ref_name }}
      IMAGE: ghcr.io/fluxguard/fluxguard
      CHARTS: ghcr.io/fluxguard/charts
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - run: |
          make bin/.cluster bin/cosign dist
          echo "$PWD/bin" >>"$GITHUB_PATH"
      # The image goes first, so that no published chart or manifest names an image that is missing.
      - name: Push the image and the chart
        id: push
        shell: bash
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          make image IMAGE="$IMAGE" | tee dist/image.log
          make chart CHARTS="oci://$CHARTS" 2>&1 | tee dist/chart.log
          for artifact in image chart; do
            digest=$(grep -o 'sha256:[0-9a-f]*' "dist/$artifact.log" | tail -1)
            echo "$artifact=$digest" >>"$GITHUB_OUTPUT"
          done
      - name: Sign them and the checksums, and attach the SBOM
        env:
          IMAGE_DIGEST: ${{ steps.push.outputs.image }}
          CHART_DIGEST: ${{ steps.push.outputs.chart }}
        run: hack/release/sign.sh dist "$IMAGE@$IMAGE_DIGEST" "$CHARTS/fluxguard@$CHART_DIGEST"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.push.outputs.image }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ env.CHARTS }}/fluxguard
          subject-digest: ${{ steps.push.outputs.chart }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/checksums.txt
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: >-
          gh release create "$VERSION" --verify-tag --generate-notes --prerelease="$PRERELEASE"
          dist/*.tar.gz dist/fluxguard.yaml dist/install.yaml dist/checksums.txt dist/checksums.txt.sigstore.json dist/sbom.spdx.json
