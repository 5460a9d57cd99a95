#!/usr/bin/env bash
cd "$(dirname "$0")" || exit 1

status=0
expect() {
  actual=$(echo $3)
  [ "$actual" = "$2" ] && return
  echo "FAIL: $1 should plan \"$2\" but plans \"$actual\" (see plan.mjs, profiles/ and deploy/)"
  status=1
}
expect 'the default' 'connect 5000 read 30000 idle 90000' "$(node plan.mjs)"
expect 'profile fast' 'connect 1000 read 2500 idle 90000' "$(node plan.mjs fast)"
expect 'deployment nightly' 'connect 20000 read 45000 idle 90000' "$(env $(cat deploy/nightly.vars) node plan.mjs)"

if [ "$(node tools/document.mjs --print)" != "$(cat SETTINGS.md)" ]; then
  echo 'FAIL: SETTINGS.md is out of date; run node tools/document.mjs'
  status=1
fi
[ $status = 0 ] && echo 'All checks passed.'
exit $status
