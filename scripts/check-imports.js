import { readdirSync } from 'node:fs';
import { cruise, format } from 'dependency-cruiser';
import readOptions from 'dependency-cruiser/config-utl/extract-depcruise-options';

const { output } = await cruise(['src'], await readOptions('./.dependency-cruiser.cjs'));

// With a TypeScript that it does not support, dependency-cruiser reads no file and reports success.
const seen = new Set(output.modules.map(({ source }) => source));
const sources = readdirSync('src', { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const unread = sources.filter((file) => !seen.has(`src/${file}`));
if (unread.length > 0)
  throw new Error(`dependency-cruiser did not read ${unread.length} files, such as src/${unread[0]}`);

const report = await format(output, { outputType: 'err-long' });
console.log(report.output);
process.exitCode = output.summary.error > 0 ? 1 : 0;
