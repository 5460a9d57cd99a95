#!/usr/bin/env bash
set -euo pipefail

export GIT_AUTHOR_NAME='Build Bot' GIT_AUTHOR_EMAIL=bot@example.com
export GIT_COMMITTER_NAME='Build Bot' GIT_COMMITTER_EMAIL=bot@example.com

# Rewriting needs a clean tree and deletes the key from disk, so both files wait outside git.
saved=$(mktemp -d)
cp README.md config/deploy.key "$saved"
git checkout -q -- README.md

FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch --tag-name-filter cat \
  --index-filter 'git rm -q --cached --ignore-unmatch key.txt config/deploy.key' -- --all
git for-each-ref --format='delete %(refname)' refs/original | git update-ref --stdin
git reflog expire --expire=now --all
git gc -q --prune=now

mv "$saved/README.md" .
mv "$saved/deploy.key" config
rmdir "$saved"
