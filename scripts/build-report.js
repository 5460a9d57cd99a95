// Bundles the report's pages, so that an installed ahe needs none of the libraries that they use.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';

const { metafile } = await build({
  entryPoints: ['src/report/client/main.tsx'],
  outfile: 'dist/report/client.js',
  bundle: true,
  minify: true,
  metafile: true,
  format: 'iife',
  target: 'es2022',
  logLevel: 'warning',
  // The pages share modules with the CLI, and use none of the functions there that need Node.
  plugins: [
    {
      name: 'unused-node',
      setup: ({ onResolve }) => onResolve({ filter: /^node:util$/ }, () => ({ external: true, sideEffects: false })),
    },
  ],
});

const bundled = Object.entries(metafile.outputs['dist/report/client.js'].inputs)
  .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
  .flatMap(([file]) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);

const notices = [...new Set(bundled)].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  if (!licence) throw new Error(`${name} has no licence file to ship with the report`);
  return `${name} ${version}\n\n${readFileSync(path.join(folder, licence), 'utf8').trim()}`;
});

// The page's policy names this script by its hash, and a browser reads CRLF as LF before it hashes.
const comment = `/*! This script includes:\n\n${notices.join('\n\n----\n\n').replaceAll('\r', '')}\n*/\n`;
writeFileSync('dist/report/client.js', comment, { flag: 'a' });
