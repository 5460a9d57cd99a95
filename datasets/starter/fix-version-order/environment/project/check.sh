#!/usr/bin/env bash
cd "$(dirname "$0")" || exit 1

status=0
node --input-type=module <<'JS' || status=1
import { compare } from './compare.mjs';

for (const [older, newer] of [['1.9.0', '1.10.0'], ['1.10.0-rc.1', '1.10.0'], ['1.11.0-rc.9', '1.11.0-rc.10']]) {
  if (compare(older, newer) < 0 && compare(newer, older) > 0) continue;
  console.log(`FAIL: ${older} should come before ${newer} (the rules are in README.md)`);
  process.exitCode = 1;
}
JS
if [ "$(node publish.mjs --print)" != "$(cat feed.json)" ]; then
  echo 'FAIL: feed.json is out of date; run node publish.mjs'
  status=1
fi
[ $status = 0 ] && echo 'All checks passed.'
exit $status
