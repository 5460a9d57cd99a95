// Bundles what Node runs, with the parts of the libraries that it uses. An install is then under half the size, and a
// short command does not spend half of its time finding and reading hundreds of modules.
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { FOR_NODE, INSTALLED } from './bundling.js';
import { licencesIn } from './licences.js';

rmSync('dist/chunks', { recursive: true, force: true });
const entries = await build({
  ...FOR_NODE,
  entryPoints: ['src/cli/cli.ts', 'src/library/index.ts', 'src/agent/isolate/worker/worker.ts'],
  outbase: 'src',
  outdir: 'dist',
  // As deep as support/, whose modules find the package's root from their own place.
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  format: 'esm',
  external: INSTALLED,
  // What the CommonJS libraries expect.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
  define: { __filename: 'import.meta.filename' },
});

await build({
  ...FOR_NODE,
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/cli',
  format: 'esm',
  external: ['./cli.js'],
});

// One file, as it is copied into sandboxes.
const bridge = await build({
  ...FOR_NODE,
  entryPoints: ['src/agent/mcp/bridge-program.ts'],
  outfile: 'dist/chunks/mcp-bridge.cjs',
  minify: true,
});

const outputs = { ...entries.metafile.outputs, ...bridge.metafile.outputs };
writeFileSync('dist/chunks/LICENSES.txt', `${licencesIn({ outputs })}\n`);
chmodSync('dist/cli/main.js', 0o755);
