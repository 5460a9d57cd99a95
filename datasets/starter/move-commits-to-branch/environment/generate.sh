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

printf 'title=Library\npage_size=10\n' > site.conf
echo '# Library' > README.md
echo 'database=sample' > local.conf
commit -m 'Start the library site'
git tag published

echo 'fields=title' > search.conf
commit -m 'search: index titles'
git rm -q local.conf
echo 'local.conf' > .gitignore
commit -m 'Stop tracking local settings'
echo 'fuzzy=yes' >> search.conf
commit -m 'search: allow typing slips'
echo 'Open on weekdays.' >> README.md
commit -m 'Add opening hours' -m 'search: is not affected by this.'

echo 'A draft about fines.' >> README.md
git stash push -q -m 'fines'

printf 'title=Town Library\npage_size=10\n' > site.conf
git add site.conf
printf 'title=Town Library\npage_size=25\n' > site.conf
echo 'database=branch-office-copy' > local.conf
echo 'Order more shelves.' > notes.txt
