import { writeFileSync } from 'node:fs';

const rows = Array.from({ length: 1200 }, (_, i) => `P${7001 + i * 3},bin-${(i * 7) % 40},${(i * 13) % 90}\n`);
writeFileSync('parts.csv', `part,bin,quantity\n${rows.join('')}`);

const events = ['import of parts.csv started: 1200 rows, 25 to a batch, 2 writers'];
const begin = (batch) => events.push(`batch ${batch} started: rows ${batch * 25 - 24}-${batch * 25}`);
const commit = (batch) => events.push(`batch ${batch} committed`);
for (let batch = 1; batch < 44; batch += 2) {
  begin(batch);
  begin(batch + 1);
  if (batch === 5) events.push('batch 5 rejected row 118: unknown bin');
  if (batch === 41) events.push('batch 41 rejected row 1009: unknown bin');
  commit(batch + 1);
  if (batch === 9) {
    events.push('batch 9 rolled back: deadlock');
    begin(batch);
  }
  commit(batch);
}
begin(45);
begin(46);
commit(46);
events.push(
  'fatal: lost the database connection; the standby took over',
  'batch 45 rolled back: still open at the failover',
  'batch 41 rolled back: its commit never reached the standby',
  'batch 44 rolled back: its commit never reached the standby',
  'batch 44 committed again from the local spool',
  'import aborted',
);
const clock = (i) => new Date(Date.UTC(2025, 2, 4, 1, 0, i * 7)).toISOString().replace('.000', '');
writeFileSync('import.log', events.map((event, i) => `${clock(i)} ${event}\n`).join(''));
