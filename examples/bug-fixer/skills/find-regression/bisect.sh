#!/bin/bash
# Prints the first commit after GOOD_REF at which COMMAND fails.
set -euo pipefail
fail() { echo "$1" >&2; exit 1; }

[ $# -eq 2 ] || fail "Usage: bisect.sh GOOD_REF COMMAND"
good=$(git rev-parse --verify --quiet --end-of-options "$1^{commit}") || fail "$1 is not a commit."
bad=$(git rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet --shared --no-checkout "$(git rev-parse --show-toplevel)" "$scratch/clone"
cd "$scratch/clone"

# git bisect takes both ends on trust.
git checkout --quiet --detach "$good"
bash -c "$2" >&2 || fail "The command fails at $1 too."
git checkout --quiet --force --detach "$bad"
if bash -c "$2" >/dev/null 2>&1; then fail "The command passes at HEAD."; fi

git bisect start "$bad" "$good" >/dev/null
git bisect run bash -c "$2" >"$scratch/log" 2>&1 || fail "$(tail -20 "$scratch/log")"
git show --stat --format='First bad commit: %h %s' refs/bisect/bad
