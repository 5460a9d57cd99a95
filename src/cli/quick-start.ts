// `--help` and `validate` have to start quickly, the latter in a pre-commit hook. Most of their time would go on finding
// and compiling code, so the build gives each one bundle of its own, and V8's compiled form of that.

// An `import` of these would also load every part of them that Node leaves until it is used.
const { readFileSync } = process.getBuiltinModule('node:fs');
const { createRequire } = process.getBuiltinModule('node:module');
const { Script } = process.getBuiltinModule('node:vm');

export type QuickCommand = 'help' | 'validate';

export function quickCommandOf(args: readonly string[]): QuickCommand | undefined {
  if (args[0] === 'validate') return 'validate';
  return args.every((arg) => ['-h', '--help', '-V', '--version'].includes(arg)) ? 'help' : undefined;
}

/** V8 ignores compiled code that another version of it made, and the command then only starts more slowly. */
export function loadQuickCommand(name: QuickCommand) {
  const url = new URL(`../chunks/${name}.cjs`, import.meta.url);
  const cacheUrl = new URL(`${url}.cache`);
  const script = new Script(readFileSync(url, 'utf8'), { filename: url.href, cachedData: readFileSync(cacheUrl) });
  return { script, cacheUrl, run: (): void => script.runInThisContext()(createRequire(url), url.href) };
}
