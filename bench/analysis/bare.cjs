// The least that any analysis must do: read each trial's files, and parse those that are JSON.
const { readdirSync, readFileSync } = require('node:fs');

const job = process.argv[2];
for (const trial of readdirSync(job).filter((name) => name.includes('__'))) {
  JSON.parse(readFileSync(`${job}/${trial}/result.json`, 'utf8'));
  JSON.parse(readFileSync(`${job}/${trial}/agent/trajectory.json`, 'utf8'));
  readFileSync(`${job}/${trial}/verifier/test-stdout.txt`, 'utf8');
}
