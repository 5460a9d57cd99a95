#!/usr/bin/env bash
set -euo pipefail

cp "$(dirname "$0")/server.mjs" .
nohup node server.mjs < /dev/null > server.out 2>&1 &
for _ in $(seq 100); do
  [ -s server.port ] && exit 0
  sleep 0.1
done
exit 1
