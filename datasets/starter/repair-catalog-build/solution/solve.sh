#!/usr/bin/env bash
set -euo pipefail

# One placeholder was translated, one hides a Cyrillic letter, and one key is misspelt.
for file in locales/de.json locales/nl.json; do
  sed -e 's/{[^}]*}/{count}/' -e 's/"tasks.send"/"tasks.sent"/' "$file" > fixed.tmp
  mv fixed.tmp "$file"
done
node build.mjs
