#!/usr/bin/env bash
set -euo pipefail

cat > cache.mjs <<'JS'
export function createCache({ load, ttlMs, now = Date.now }) {
  const entries = new Map();

  function start(key) {
    const entry = { expires: Infinity, promise: new Promise((resolve) => resolve(load(key))) };
    entries.set(key, entry);
    entry.promise.then(
      () => (entry.expires = now() + ttlMs),
      () => entries.get(key) === entry && entries.delete(key),
    );
    return entry;
  }

  return {
    get(key) {
      const entry = entries.get(key);
      return (entry && now() < entry.expires ? entry : start(key)).promise;
    },
    invalidate(key) {
      entries.delete(key);
    },
  };
}
JS
bash check.sh
