/** Imports point down this list only, and folders on one line do not import each other. */
const LAYERS = [
  ['cli', 'library'],
  ['report', 'demo', 'notify'],
  ['workflows'],
  ['run'],
  ['evolver', 'analysis', 'audit', 'manifests'],
  ['evaluation'],
  ['external'],
  ['agent'],
  ['harness', 'verdict'],
  ['dataset'],
  ['sandbox', 'model', 'trace', 'config'],
  ['telemetry'],
  ['support'],
];

/** The config's schema takes its choices from these, so that a new sandbox or policy is named only once. */
const REGISTRIES = '^src/(sandbox|verdict)/registry\\.ts$';

const layerRules = LAYERS.flatMap((layer, index) =>
  layer.map((folder) => {
    const below = LAYERS.slice(index + 1).flat();
    return {
      name: `${folder}-imports-down`,
      severity: 'error',
      comment:
        `src/${folder} may import only: ${[folder, ...below].join(', ')}. ` +
        'Move the shared code down to a folder that both may import, or have the caller pass it in.',
      from: { path: `^src/${folder}/` },
      to: {
        path: '^src/',
        pathNot: [`^src/(${[folder, ...below].join('|')})/`, ...(folder === 'config' ? [REGISTRIES] : [])],
      },
    };
  }),
);

module.exports = {
  forbidden: [
    ...layerRules,
    {
      name: 'entries-call-workflows',
      severity: 'error',
      comment: 'cli/ and library/ only read input and print results. Move the logic to src/workflows/.',
      // The package's entry also exports the built-in policies, for a caller's own to build on.
      from: { path: '^src/(cli|library)/', pathNot: '^src/library/index\\.ts$' },
      to: {
        path: '^src/',
        pathNot: '^src/(cli|library|report|demo|notify|workflows|telemetry|support)/',
        dependencyTypesNot: ['type-only'],
      },
    },
    {
      name: 'folder-has-a-layer',
      severity: 'error',
      comment: 'Add this folder to LAYERS in .dependency-cruiser.cjs, or move the file into one that is there.',
      from: { path: '^src/', pathNot: `^src/(${LAYERS.flat().join('|')})/` },
      to: {},
    },
    {
      name: 'demo-is-apart',
      severity: 'error',
      comment: 'Only the demo command may know of the demo. Make the feature work for any model.',
      from: { pathNot: '^src/(demo/|cli/commands/start/demo)' },
      to: { path: '^src/demo/' },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      comment: 'Move what both files need into a third. A cycle of types counts too.',
      from: {},
      to: { circular: true },
    },
    {
      name: 'imports-resolve',
      severity: 'error',
      comment: 'Correct the path, or install the package.',
      from: {},
      to: { couldNotResolve: true },
    },
    {
      name: 'packages-are-declared',
      severity: 'error',
      comment: 'Add this package to "devDependencies", and the build will bundle it.',
      from: {},
      to: { dependencyTypes: ['npm-no-pkg'], dependencyTypesNot: ['npm-dev', 'npm-peer'] },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
};
