let seed = 2024;
function random(below) {
  seed = (seed * 48271) % 2147483647;
  return seed % below;
}

const regions = ['north', 'south', 'east', 'west'];

/** The true sales, before any till has formatted them. */
export const sales = Array.from({ length: 4000 }, (_, i) => ({
  id: `S${10000 + i}`,
  region: i > 3300 && i % 50 === 0 ? 'islands' : regions[random(4)],
  cents: i > 900 && i % 61 === 0 ? -(100 + random(9000)) : 100 + random(i > 600 ? 250000 : 90000),
}));
