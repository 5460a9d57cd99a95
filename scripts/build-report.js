// Bundles the report's pages, so that an installed ahe needs none of the libraries that they use.
import { writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { licencesIn } from './licences.js';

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

if (Object.values(metafile.outputs).some(({ imports }) => imports.length > 0))
  throw new Error(
    "The report's pages use a function that needs node:util, such as oneLine, so no browser could run them.",
  );

// The page's policy names this script by its hash, and a browser reads CRLF as LF before it hashes.
const comment = `/*! This script includes:\n\n${licencesIn(metafile).replaceAll('\r', '')}\n*/\n`;
writeFileSync('dist/report/client.js', comment, { flag: 'a' });
