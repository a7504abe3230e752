name: fluxguard diff
description: Show what a pull request changes in the clusters that Flux deploys to, and what will be refused or deleted.

inputs:
  path:
    description: The directory to compare. The default is the whole repository.
    default: ""
  base:
    description: The revision that the change is to be merged into. In a merge queue, the default is the queue's base.
    default: origin/${{ github.base_ref }}
  fail-on:
    description: The kinds of finding that fail the check. An error always does.
    default: refused,data-loss,conflict,broken,unrendered
  supply:
    description: Files with objects that exist only in the cluster, one a line.
    default: ""
  kube-version:
    description: The version of Kubernetes that charts are rendered for, and whose removed APIs are refused.
    default: ""
  api-versions:
    description: APIs that charts may ask for, besides Kubernetes' own and the CRDs in the tree.
    default: ""
  check-images:
    description: Whether to ask the registries if each new image exists.
    default: "false"
  name:
    description: Names the comment and the status. Each use of the action in one workflow needs its own.
    default: fluxguard
  version:
    description: The release to download, if kubectl-fluxguard is not on the PATH. The default is the action's own.
    default: ""
  token:
    description: The token for the comment and the status.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install kubectl-fluxguard
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        VERSION: ${{ inputs.version || github.action_ref }}
        RELEASES: https://github.com/fluxguard/fluxguard/releases
    - name: Compare and report
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/report.sh"'
      env:
        DIFF_PATH: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        SUPPLY: ${{ inputs.supply }}
        KUBE_VERSION: ${{ inputs.kube-version }}
        API_VERSIONS: ${{ inputs.api-versions }}
        CHECK_IMAGES: ${{ inputs.check-images }}
        NAME: ${{ inputs.name }}
        TOKEN: ${{ inputs.token }}
