export function createCache({ load, ttlMs, now = Date.now }) {
  const entries = new Map();
  const generations = new Map();

  return {
    async get(key) {
      const entry = entries.get(key);
      if (entry && now() < entry.expires) return entry.value;
      const generation = generations.get(key);
      const value = await load(key);
      if (generations.get(key) === generation) entries.set(key, { value, expires: now() + ttlMs });
      return value;
    },
    invalidate(key) {
      entries.delete(key);
      generations.set(key, Symbol());
    },
  };
}
