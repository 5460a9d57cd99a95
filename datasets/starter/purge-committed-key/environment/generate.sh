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

echo '# Uploader' > README.md
echo 'retries=1' > upload.conf
commit -m 'Start the uploader'

echo 'placeholder-deploy-key-0001' > key.txt
echo 'echo deploying' > deploy.sh
commit -m 'Add the deploy script'
git tag -a v1.0 -m 'First release'

git checkout -q -b maintenance
echo 'retries=2' > upload.conf
commit -m 'Retry once more'

git checkout -q main
mkdir config
git mv key.txt config/deploy.key
git mv upload.conf config/upload.conf
commit -m 'Gather the configuration'

echo 'Run deploy.sh to publish.' >> README.md
commit -m 'Explain deployment'

echo 'Rollbacks are manual for now.' >> README.md
echo 'Ask about staging.' > notes.txt
