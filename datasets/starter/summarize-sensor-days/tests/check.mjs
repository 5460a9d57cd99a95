import { readings } from './readings.mjs';
import { read, sameText } from './support.mjs';

const groups = {};
for (const { sensor, time, tenths, state } of readings) {
  if (state === 'ok') (groups[`${new Date(time).toISOString().slice(0, 10)},${sensor}`] ??= []).push(tenths);
}
const rows = Object.keys(groups).sort().map((key) => `${key},${groups[key].length},${(Math.max(...groups[key]) / 10).toFixed(1)}`);

sameText(
  read('daily.csv').replaceAll('\r\n', '\n').trimEnd(),
  ['day,sensor,readings,max_c', ...rows].join('\n'),
  'daily.csv (later readings bring time offsets, Fahrenheit, empty values, batches and repeats)',
);
