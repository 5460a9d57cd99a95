#!/usr/bin/env bash
set -euo pipefail

export GIT_AUTHOR_NAME='Build Bot' GIT_AUTHOR_EMAIL=bot@example.com
export GIT_COMMITTER_NAME='Build Bot' GIT_COMMITTER_EMAIL=bot@example.com

git show :2:options.json | sed 's/"en"/"en-GB"/' > options.json

mile=$(sed 's/.*mile: \([0-9.]*\).*/\1/' factors.mjs)
git show data-tables:factors.json | sed "s/\"mile\": .*/\"mile\": $mile/" > factors.json
git rm -q factors.mjs

git add README.md options.json factors.json
git commit -q -m 'Merge data-tables'
