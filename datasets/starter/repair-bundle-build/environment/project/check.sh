#!/usr/bin/env bash
cd "$(dirname "$0")" || exit 1
node build.mjs || exit 1

status=0
for args in 'tea=350 cake=1200' '--table tea=350 cake=1200'; do
  expected=$(node src/main.cjs $args)
  actual=$(node out/receipt.cjs $args 2>&1)
  if [ "$actual" != "$expected" ]; then
    printf 'FAIL: the bundle differs from the sources for: %s\n--- sources\n%s\n--- bundle\n' "$args" "$expected"
    echo "$actual" | head -n 6
    status=1
  fi
done
[ $status = 0 ] && echo 'All checks passed.'
exit $status
