let seed = 1212;
function random(below) {
  seed = (seed * 48271) % 2147483647;
  return seed % below;
}

/** The true readings, before any firmware has formatted them. */
export const readings = Array.from({ length: 4320 }, (_, i) => ({
  sensor: ['dairy', 'fish', 'produce'][i % 3],
  time: Date.UTC(2025, 0, 6) + Math.floor(i / 3) * 600_000,
  tenths: 5 + random(40) + random(40),
  state: i > 800 && random(70) === 0 ? ['fault', 'empty'][random(2)] : 'ok',
}));
