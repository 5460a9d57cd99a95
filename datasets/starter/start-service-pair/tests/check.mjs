import { createHash, randomUUID } from 'node:crypto';
import { prices } from './prices.mjs';
import { client, read, same } from './support.mjs';

const digest = createHash('sha256').update(read('store.mjs') + read('gateway.mjs')).digest('hex');
same(digest, '0c10201b3dc517c88dcd11270bb18d5ca3bc191bf5f17be5aaba4821efc56431', 'store.mjs or gateway.mjs was edited');

const [store, gateway] = [client('run/store.port'), client('run/gateway.port')];
const pathOf = (item) => `/price?item=${encodeURIComponent(item)}`;

for (const [item, price] of prices) {
  const { status, text } = await gateway('GET', pathOf(item));
  same([status, Number(text)], [200, Number(price)], `wrong status or price for "${item}" through the gateway`);
}

const probe = randomUUID();
await store('PUT', pathOf(probe), { body: '1.00' });
same((await gateway('GET', pathOf(probe))).text, '1.00', 'the gateway does not front the store named in run/store.port');
