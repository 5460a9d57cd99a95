#!/usr/bin/env bash
set -euo pipefail

cp "$(dirname "$0")/tally.mjs" .
