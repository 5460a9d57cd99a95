#!/bin/bash
# Installs the project's dependencies. Nothing of the registry settings may stay behind.
set -eu
here=$(dirname "$0")
command -v git >/dev/null || { echo 'The image has no git, which the checkout needs. Choose another with --image.'; exit 1; }
tar -xzmof "$here/files.tar.gz"

private=$(mktemp -d -p /dev/shm)
scratch=$(mktemp -d)
trap 'rm -rf "$private" "$scratch" "$here"' EXIT
if [ -f /run/secrets/ahe-registry ]; then . /run/secrets/ahe-registry; fi

packages=/run/ahe-packages
if [ -d "$packages/pip" ]; then export PIP_NO_INDEX=1 PIP_FIND_LINKS=$packages/pip; fi
[ -d "$packages" ] || packages=$scratch
export npm_config_cache=$packages/npm YARN_CACHE_FOLDER=$packages/yarn npm_config_prefer_offline=true
if [ -f pnpm-lock.yaml ]; then
  export npm_config_store_dir=$packages/pnpm npm_config_cache_dir=$packages/pnpm-metadata npm_config_package_import_method=copy
  export pnpm_config_store_dir=$npm_config_store_dir pnpm_config_cache_dir=$npm_config_cache_dir
fi
export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false npm_config_prefix=/opt/tools
export PIP_NO_CACHE_DIR=1 PIP_BREAK_SYSTEM_PACKAGES=1 PIP_DISABLE_PIP_VERSION_CHECK=1 CI=true
# With no route, retries would only make the failure take minutes.
if [ "$(wc -l </proc/net/route)" -le 1 ]; then export npm_config_fetch_retries=0 PIP_RETRIES=0; fi

bash -e "$here/command.sh"
# These record where each package came from.
rm -f node_modules/.package-lock.json node_modules/.modules.yaml node_modules/.yarn-integrity
rm -f .ahe-requirements.txt .ahe-constraints.txt
