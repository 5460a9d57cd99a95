#!/usr/bin/env bash
set -euo pipefail

export GIT_AUTHOR_NAME='Build Bot' GIT_AUTHOR_EMAIL=bot@example.com
export GIT_COMMITTER_NAME='Build Bot' GIT_COMMITTER_EMAIL=bot@example.com

# The reflog runs newest first: the entry after the last departure from the branch is its final tip.
tip=$(git reflog --format='%H %gs' | awk 'left == 1 { print $1; left++ } !left && /moving from export to/ { left = 1 }')
git branch export "$tip"

stash=$(git fsck --unreachable --no-reflogs | awk '$2 == "commit" { print $3 }' |
  git log --no-walk --stdin --grep='column widths' --format='%ct %H' | sort -n | tail -n 1 | cut -d' ' -f2)
git stash store -m 'On main: column widths' "$stash"
