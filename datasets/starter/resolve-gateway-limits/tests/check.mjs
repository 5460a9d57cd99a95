import { readJson, same } from './support.mjs';

same(
  readJson('limits.json'),
  { rate: 75, burst: 35, timeout_ms: 4500 },
  'limits.json is wrong; the last sections of gateway.conf override earlier ones',
);
