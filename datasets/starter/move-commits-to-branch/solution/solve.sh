#!/usr/bin/env bash
set -euo pipefail

export GIT_AUTHOR_NAME='Build Bot' GIT_AUTHOR_EMAIL=bot@example.com
export GIT_COMMITTER_NAME='Build Bot' GIT_COMMITTER_EMAIL=bot@example.com

# Checking out "published" here would overwrite the ignored local.conf, so the work happens elsewhere.
side=$(mktemp -d)
commits=$(git log --reverse --format='%H %s' published..main)
git worktree add -q -b search "$side" published
git -C "$side" cherry-pick $(echo "$commits" | awk '$2 == "search:" { print $1 }')
git -C "$side" checkout -q --detach published
git -C "$side" cherry-pick $(echo "$commits" | awk '$2 != "search:" { print $1 }')
rebuilt=$(git -C "$side" rev-parse HEAD)
git worktree remove "$side"

git checkout -q -B main "$rebuilt"
