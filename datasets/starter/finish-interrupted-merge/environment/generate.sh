set -eu
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null
export GIT_AUTHOR_NAME='Build Bot' GIT_AUTHOR_EMAIL=bot@example.com
export GIT_COMMITTER_NAME='Build Bot' GIT_COMMITTER_EMAIL=bot@example.com

# Fixed dates and a fixed hash function give the same commit ids on every build.
clock=1740000000
tick() {
  clock=$((clock + 600))
  export GIT_AUTHOR_DATE="$clock +0000" GIT_COMMITTER_DATE="$clock +0000"
}
commit() {
  tick
  git add -A -- . ':!generate.sh'
  git commit -q "$@"
}
git init -q -b main --template= --object-format=sha1
# Background maintenance could still be writing when the built folder is copied.
git config maintenance.auto false

echo 'Converts lengths.' > README.md
echo 'Add areas.' > TODO.md
printf '{\n  "precision": 2,\n  "locale": "en"\n}\n' > options.json
echo 'export const metres = { foot: 0.3048, mile: 1690.344 };' > factors.mjs
commit -m 'Start the converter'

git checkout -q -b data-tables
git rm -q factors.mjs
printf '{\n  "foot": 0.3048,\n  "yard": 0.9144,\n  "mile": 1690.344\n}\n' > factors.json
commit -m 'Move the factors to JSON and add yards'
echo 'Converts lengths listed in factors.json.' > README.md
printf '{\n  "precision": 2,\n  "locale": "en-GB"\n}\n' > options.json
commit -m 'Use British spelling and mention the table'

git checkout -q main
echo 'export const metres = { foot: 0.3048, mile: 1609.344 };' > factors.mjs
commit -m 'Correct swapped digits'
echo 'Converts lengths to four decimal places.' > README.md
printf '{\n  "precision": 4,\n  "locale": "en"\n}\n' > options.json
commit -m 'Raise the precision'

git merge data-tables > /dev/null 2>&1 || test -f .git/MERGE_HEAD
echo 'Converts any length in factors.json, to four decimal places by default.' > README.md
echo 'Add volumes.' >> TODO.md
echo '3 miles is about 4828 metres' > scratch.txt
