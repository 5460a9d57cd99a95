#!/usr/bin/env bash
cd "$(dirname "$0")" || exit 1
rm -rf run
node store.mjs &
store=$!
trap 'kill $store' EXIT
until [ -s run/store.port ]; do sleep 0.1; done
node gateway.mjs
