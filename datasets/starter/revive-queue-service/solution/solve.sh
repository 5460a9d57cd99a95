#!/usr/bin/env bash
set -euo pipefail

grep -o '{"op":"[a-z]*","job":"[a-z0-9-]*"}' state/journal.jsonl > state/journal.tmp
mv state/journal.tmp state/journal.jsonl
rm state/lock

nohup node queue.mjs --service < /dev/null > queue.out 2>&1 &
for _ in $(seq 100); do
  [ -s state/port ] && exit 0
  sleep 0.1
done
exit 1
