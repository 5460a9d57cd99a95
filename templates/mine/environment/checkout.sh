#!/bin/bash
# Makes the working directory a new repository whose one commit is the project, around what the install left there.
set -eu
here=$(dirname "$0")
export GIT_AUTHOR_DATE='2000-01-01T00:00:00Z' GIT_COMMITTER_DATE='2000-01-01T00:00:00Z'
mkdir "$here/files"
tar -xzmof "$here/checkout.tar.gz" -C "$here/files"
git -c init.defaultBranch=main init -q --template=
git config user.name developer
git config user.email developer@localhost
git -c core.looseCompression=0 --work-tree="$here/files" add --all --force 2>/dev/null
git commit -q --allow-empty -m 'Start'
git reset -q --hard
mkdir -p .git/info
git -c core.quotePath=false ls-files --others --directory | sed 's/[][*?\\]/\\&/g; s|^|/|' >.git/info/exclude
rm -rf "$here"
