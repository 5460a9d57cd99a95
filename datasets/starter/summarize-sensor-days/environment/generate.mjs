import { writeFileSync } from 'node:fs';
import { readings } from './readings.mjs';

const stamp = (time) => new Date(time).toISOString().slice(0, 19);
const celsius = ({ tenths, state }) => ({ ok: tenths / 10, fault: 85, empty: null })[state];
const status = ({ state }) => (state === 'fault' ? 'fault' : 'ok');

const original = (r) => ({ sensor: r.sensor, time: `${stamp(r.time)}Z`, temp: celsius(r), unit: 'C', status: status(r) });
const local = (r) => ({ ...original(r), sensor: r.sensor.toUpperCase(), time: `${stamp(r.time - 5 * 3_600_000)}-05:00` });
const fahrenheit = (r) => ({
  ...original(r),
  temp: celsius(r) === null ? '' : (celsius(r) * 1.8 + 32).toFixed(2),
  unit: 'F',
});
function batches(list) {
  return ['dairy', 'fish', 'produce'].map((sensor) => ({
    sensor,
    unit: 'C',
    samples: list.filter((r) => r.sensor === sensor).map((r) => ({ epoch_s: r.time / 1000, temp: celsius(r), status: status(r) })),
  }));
}

const records = [
  ...readings.slice(0, 1400).map(original),
  ...readings.slice(1370, 2300).map(local),
  ...readings.slice(2300, 2900).map(fahrenheit),
  ...readings.slice(2900, 3400).map(original),
  ...batches(readings.slice(3391, 3460)),
  ...readings.slice(3460).map(original),
];
writeFileSync('readings.jsonl', records.map((record) => `${JSON.stringify(record)}\n`).join(''));
