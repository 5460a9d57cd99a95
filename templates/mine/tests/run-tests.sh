#!/bin/bash
# Restores the tests and the runner's configuration, runs them, and writes results.txt:
# a line for each test, with pass, fail or skip, a tab, and its name.
here=$(cd "$(dirname "$0")" && pwd)
logs=${AHE_LOGS:-/logs}/verifier
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
project_files() {
  find . \( -name .git -o -name node_modules -o -name site-packages "$@"
}

project_files -o -name vendor -o -name target \) -prune -o ! -type d -print | cut -c 3- |
  grep -E -f "$here/protected.txt" | tr '\n' '\0' | xargs -0 rm -f --
tar -xzmof "$here/tests.tar.gz"

files=()
while IFS= read -r file; do files+=("./$file"); done <"$here/files.txt"
export AHE_JUNIT=$scratch/junit.xml AHE_RESULTS=$scratch/results AHE_REPORTERS=$here CI=true
reports() { project_files \) -prune -o -type f -name '*.xml' "$@"; }
# A report that was lying there already says nothing about this run.
reports -exec touch -t 200001010000 {} +
touch -t 200001020000 "$scratch/before"
touch "$AHE_RESULTS"

bash "$here/command.sh" "${files[@]}" </dev/null >"$scratch/log" 2>&1 && status=pass || status=fail
cat "$scratch/log"

{
  cat "$AHE_RESULTS"
  if [ -f "$AHE_JUNIT" ]; then
    awk -f "$here/junit.awk" "$AHE_JUNIT"
  elif [ ! -s "$AHE_RESULTS" ]; then
    reports -newer "$scratch/before" -exec awk -f "$here/junit.awk" {} +
    if head -n 20 "$scratch/log" | grep -q '^<testsuite'; then awk -f "$here/junit.awk" "$scratch/log"; fi
  fi
  printf '%s\t%s\n' "$status" 'the test command exits with 0'
} >"$logs/results.txt"
