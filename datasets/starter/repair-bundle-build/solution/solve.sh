#!/usr/bin/env bash
set -euo pipefail

cat > bundle.json <<'JSON'
{
  "entry": "main.cjs",
  "modules": ["main.cjs", "money/price.cjs", "layout/plain.cjs", "layout/table.cjs"]
}
JSON

# A replacement string gives "$" a meaning; a replacement function does not.
sed "s/'__MODULES__', /&() => /" build.mjs > build.tmp
mv build.tmp build.mjs
bash check.sh
