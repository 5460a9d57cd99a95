import { writeFileSync } from 'node:fs';

let seed = 311;
function random(below) {
  seed = (seed * 48271) % 2147483647;
  return seed % below;
}
const section = (title, values) =>
  `[${title}]\n${Object.entries(values).map(([key, value]) => `${key} = ${value}\n`).join('')}`;

const areas = ['cart', 'search', 'account', 'catalog', 'reviews', 'stock', 'returns', 'gifts', 'help', 'media', 'offers'];
const routes = areas.flatMap((area) =>
  ['read', 'write', 'list', 'admin', 'export'].map((action) =>
    section(`route ${area}-${action}`, {
      profile: ['standard', 'payments', 'guarded'][random(3)],
      upstream: `${area}-pool-${1 + random(4)}`,
      rate: 10 * (1 + random(60)),
    }),
  ),
);

writeFileSync(
  'gateway.conf',
  [
    `# A route takes a value from its own section, else from its profile, else from
# the profile which that one extends, and so on, else from [defaults].
# A section may be opened more than once; the last assignment to a key wins.
# The value "unset" removes a key from its section. "#" starts a comment.\n`,
    section('defaults', { rate: 100, burst: 20, timeout_ms: 3000 }),
    section('profile standard', { burst: 50 }),
    section('profile payments', { extends: 'standard', timeout_ms: 8000 }),
    section('profile guarded', { extends: 'standard', rate: 60 }),
    section('route checkout', { profile: 'payments', upstream: 'checkout-pool-1', rate: 250 }),
    ...routes,
    '# Changes made after the spring load test.\n',
    section('route checkout', { profile: 'guarded', rate: 'unset', '# burst': 90 }),
    section('profile guarded', { rate: 75 }),
    section('profile standard', { burst: 35 }),
    section('defaults', { timeout_ms: 4500 }),
  ].join('\n'),
);
