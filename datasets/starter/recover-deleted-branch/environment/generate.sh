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
stash() {
  tick
  git stash push -q -m "$1"
}

echo 'width=10' > table.conf
echo '# Reports' > README.md
commit -m 'Start the reports'

git checkout -q -b export
echo 'format=csv' > export.conf
commit -m 'Add CSV export'
echo 'quote=alwys' >> export.conf
commit -m 'Quote exported fields'
printf 'format=csv\nquote=always\n' > export.conf
commit --amend --no-edit
echo 'format=xml' > export.conf
commit -m 'Export XML too'
git reset -q --hard HEAD~1

git checkout -q --detach
echo 'header=yes' >> export.conf
commit -m 'Add an export header'
git checkout -q main
git branch -q -D export

for width in 14 18; do
  echo "width=$width" > table.conf
  stash 'column widths'
  git stash drop -q
done
echo 'colour=blue' >> table.conf
stash 'column colours'
git stash drop -q
echo 'A draft introduction.' >> README.md
stash 'introduction'

echo 'Reports are built nightly.' >> README.md
commit -m 'Say when reports are built'
echo 'width=12' > table.conf
echo 'Check the totals row.' > notes.txt
