#!/usr/bin/env bash
# Runs the diff, and puts the result into the job's summary, one comment and a commit status.
# It exits as the diff does. A token that may not write, as a fork's is, costs only the comment and the status.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
marker="<!-- $NAME: fluxguard diff -->"

# api METHOD PATH sends standard input. The token stays off the command line.
api() {
	local data=()
	[[ $1 == GET ]] || data=(--data-binary @-)
	curl --fail --silent --show-error --max-time 30 --request "$1" ${data[@]+"${data[@]}"} \
		--header @<(echo "Authorization: Bearer $TOKEN") --header 'Content-Type: application/json' "$GITHUB_API_URL/$2"
}

# Anyone can write the marker, so the comment must also be a bot's, or by the token's own user.
find_comment() {
	local page user comments
	user=$(api GET user 2>/dev/null | jq -r .login) || user=""
	for ((page = 1; ; page++)); do
		comments=$(api GET "repos/$GITHUB_REPOSITORY/issues/$number/comments?per_page=100&page=$page") || return
		jq -e --arg marker "$marker" --arg user "$user" \
			'first(.[] | select((.body | startswith($marker)) and (.user.type == "Bot" or .user.login == $user)) | .id)' <<<"$comments" && return
		[[ $(jq length <<<"$comments") == 100 ]] || return 0
	done
}

# A pull request that has never changed a cluster gets no comment.
post_comment() {
	local id body
	id=$(find_comment) || return
	body=$(jq -n --arg marker "$marker" --rawfile result "$work/result" '{body: ($marker + "\n" + $result)}')
	if [[ -n $id ]]; then
		api PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$id" <<<"$body"
	elif ! head -n 1 "$work/result" | grep -qE '^### (.*: )?no changes$'; then
		api POST "repos/$GITHUB_REPOSITORY/issues/$number/comments" <<<"$body"
	fi
}

post_status() {
	jq -n --arg state "$state" --arg context "$NAME" --arg description "$description" \
		--arg url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" '{$state, $context, $description, target_url: $url}' |
		api POST "repos/$GITHUB_REPOSITORY/statuses/$head"
}

# Under pull_request_target the default checkout is the base branch, and that would be compared with itself.
has_head() {
	[[ -z $head ]] || git -C "${DIFF_PATH:-.}" merge-base --is-ancestor "$head" HEAD 2>/dev/null && return
	echo "error: the checkout does not have the pull request's head, $head. Give actions/checkout that commit as its ref, and fetch-depth: 0" >&2
	return 2
}

head=$(jq -r '.pull_request.head.sha // .merge_group.head_sha // empty' "$GITHUB_EVENT_PATH")
# A merge queue has no base_ref.
[[ $BASE != origin/ ]] || BASE=$(jq -r '.merge_group.base_sha // "origin/HEAD"' "$GITHUB_EVENT_PATH")

flags=(--check-images="$CHECK_IMAGES" --base="$BASE" --output=markdown --fail-on="$FAIL_ON" --kube-version="$KUBE_VERSION" --api-versions="$API_VERSIONS")
while read -r file; do
	[[ -z $file ]] || flags+=(--supply="$file")
done <<<"$SUPPLY"
[[ -z $DIFF_PATH ]] || flags+=(-- "$DIFF_PATH")

code=0
{ has_head && env -u TOKEN kubectl-fluxguard diff "${flags[@]}"; } >"$work/result" 2>"$work/errors" || code=$?
case $code in
0) state=success description="No findings" ;;
1) state=failure description="The change has findings" ;;
*) state=error description="The change could not be compared" ;;
esac
# The prefix keeps a repository's text from passing for a workflow command, and the indent makes it code.
sed 's/^/fluxguard: /' "$work/errors"
if [[ ! -s $work/result ]]; then
	{ printf '**Error:**\n\n' && sed 's/^/    /' "$work/errors"; } >"$work/result"
fi
cat "$work/result" >>"$GITHUB_STEP_SUMMARY"

number=$(jq -r '.pull_request.number // empty' "$GITHUB_EVENT_PATH")
if [[ -n $number ]]; then
	post_comment >/dev/null || echo "::notice::No comment was written, which needs the permission pull-requests: write. The job's summary has the result."
fi
if [[ -n $head ]]; then
	post_status >/dev/null || echo "::notice::No status was set, which needs the permission statuses: write."
fi
[[ $code == 0 ]] || echo "::error::$description: see the job's summary."
exit "$code"
