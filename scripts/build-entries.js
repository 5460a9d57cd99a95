// Bundles what Node runs, with the parts of the libraries that it uses. An install is then a third of the size, and a
// short command does not spend half of its time finding and reading hundreds of modules.
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { licencesIn } from './licences.js';

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
/** These are installed for their types, or for the prebuilt validators. The rest need files of their own to run. */
const ALSO_BUNDLED = ['ajv', 'diff'];
const common = {
  bundle: true,
  metafile: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

rmSync('dist/chunks', { recursive: true, force: true });
const entries = await build({
  ...common,
  entryPoints: ['src/cli/main.ts', 'src/library/index.ts', 'src/agent/isolate/worker/worker.ts'],
  outbase: 'src',
  outdir: 'dist',
  // As deep as support/, whose modules find the package's root from their own place.
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  format: 'esm',
  external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !ALSO_BUNDLED.includes(name)),
  // What the CommonJS libraries expect.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
  define: { __filename: 'import.meta.filename' },
});

// One file, as it is copied into sandboxes.
const bridge = await build({
  ...common,
  entryPoints: ['src/agent/mcp/bridge-program.ts'],
  outfile: 'dist/chunks/mcp-bridge.cjs',
  minify: true,
});

const outputs = { ...entries.metafile.outputs, ...bridge.metafile.outputs };
writeFileSync('dist/chunks/LICENSES.txt', `${licencesIn({ outputs })}\n`);
chmodSync('dist/cli/main.js', 0o755);
