import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';

const args = process.argv.slice(2);
const files = [];
let top = Infinity;
while (args.length) {
  const arg = args.shift();
  if (arg === '--') files.push(...args.splice(0));
  else if (arg === '--top' && /^0*[1-9]\d*$/.test(args[0])) top = Number(args.shift());
  else if (arg === '-' || !arg.startsWith('-')) files.push(arg);
  else {
    console.error('tally: bad usage');
    process.exit(2);
  }
}

const counts = new Map();
let total = 0;
for (const file of files.length ? files : ['-']) {
  try {
    const bytes = file === '-' ? await buffer(process.stdin) : readFileSync(file);
    for (const line of bytes.toString().split(/\r?\n/).filter(Boolean)) {
      counts.set(line, (counts.get(line) ?? 0) + 1);
      total++;
    }
  } catch {
    console.error(`tally: cannot read ${file}`);
    process.exitCode = 1; // process.exit() would cut piped output short.
  }
}

const rows = [...counts].sort((a, b) => b[1] - a[1]);
const lowest = rows[top - 1]?.[1] ?? 0;
function format([line, count]) {
  const tenths = Math.floor((count * 2000 + total) / (2 * total));
  const share = `${(tenths / 10).toFixed(1)}%`;
  return `${String(count).padStart(String(rows[0][1]).length)} ${share.padStart(6)} ${line}\n`;
}
process.stdout.write(rows.filter(([, count]) => count >= lowest).map(format).join(''));
