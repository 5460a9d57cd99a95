#!/usr/bin/env bash
reward="${AHE_LOGS:-/logs}/verifier/reward.txt"
mkdir -p "$(dirname "$reward")"
echo 0 > "$reward"
node "$(dirname "$0")/check.mjs" && echo 1 > "$reward"
