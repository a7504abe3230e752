# Copy this file to $XDG_CONFIG_HOME/k9s/plugins/fluxguard.yaml. It is written for k9s 0.51.
#
# Each command runs in a shell, which waits for Enter so that the result can be read.
# What the user types is an argument of its own, and never a part of the script.
plugins:
  fluxguard-lock:
    shortCut: Shift-B
    description: Lock
    scopes: [all]
    dangerous: true
    inputs:
      - {name: reason, label: Why, type: string, required: true}
      - {name: duration, label: For, type: dropdown, required: true, default: 2h, options: [30m, 2h, 8h, 3d, forever]}
    command: sh
    args: [-c, 'kubectl fluxguard "$@"; printf "\nPress Enter"; read -r _', sh,
      lock, $RESOURCE_NAME.$RESOURCE_GROUP/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT, --message=$INPUT_REASON, --for=$INPUT_DURATION]
  fluxguard-unlock:
    shortCut: Shift-E
    description: Unlock
    scopes: [all]
    dangerous: true
    command: sh
    args: [-c, 'kubectl fluxguard "$@"; printf "\nPress Enter"; read -r _', sh,
      unlock, $RESOURCE_NAME.$RESOURCE_GROUP/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT]
  fluxguard-owners:
    shortCut: Shift-W
    description: Owners
    scopes: [all]
    command: sh
    args: [-c, 'kubectl fluxguard "$@"; printf "\nPress Enter"; read -r _', sh,
      owners, $RESOURCE_NAME.$RESOURCE_GROUP/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT]
  fluxguard-drift:
    shortCut: Shift-D
    description: Drift
    scopes: [all]
    command: sh
    args: [-c, 'kubectl fluxguard "$@"; printf "\nPress Enter"; read -r _', sh,
      drift, $RESOURCE_NAME.$RESOURCE_GROUP/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT]
  fluxguard-rollback:
    shortCut: Shift-Z
    description: Roll back
    scopes: [kustomizations, helmreleases, deployments, statefulsets, daemonsets]
    dangerous: true
    inputs:
      - {name: reason, label: Why, type: string, required: true}
    command: sh
    args: [-c, 'kubectl fluxguard "$@"; printf "\nPress Enter"; read -r _', sh,
      lock, $RESOURCE_NAME.$RESOURCE_GROUP/$NAME, --rollback, --namespace=$NAMESPACE, --context=$CONTEXT, --message=$INPUT_REASON]
  fluxguard-pin:
    shortCut: Shift-I
    description: Pin
    scopes: [kustomizations]
    dangerous: true
    inputs:
      - {name: reason, label: Why, type: string, required: true}
    command: sh
    args: [-c, 'kubectl fluxguard "$@"; printf "\nPress Enter"; read -r _', sh,
      lock, $RESOURCE_NAME.$RESOURCE_GROUP/$NAME, --pin, --namespace=$NAMESPACE, --context=$CONTEXT, --message=$INPUT_REASON]
  fluxguard-approve:
    shortCut: Shift-G
    description: Approve
    scopes: [gitrepositories, ocirepositories, kustomizations]
    dangerous: true
    command: sh
    args: [-c, 'kubectl fluxguard "$@"; printf "\nPress Enter"; read -r _', sh,
      approve, $RESOURCE_NAME.$RESOURCE_GROUP/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT]
