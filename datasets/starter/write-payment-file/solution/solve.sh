#!/usr/bin/env bash
set -euo pipefail

cp "$(dirname "$0")/bankfile.mjs" .
node bankfile.mjs batch.json batch.pay
