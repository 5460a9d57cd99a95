import { posix } from 'node:path';
import { type Sandbox, SandboxError } from '../../../sandbox/sandbox.js';
import { withDownloadFolder } from '../../../support/files/cache.js';
import { oneLine, shellQuote } from '../../../support/text/text.js';
import type { FixTrees } from '../candidates/candidates.js';
import type { Fix } from '../fix/fix.js';
import { holdsFix } from '../fix/leaks.js';
import { Rejection } from '../rejection.js';
import { checkoutFiles, inFolder, solutionFiles, testFiles, writeFiles } from '../task-files.js';
import type { Toolchain } from '../toolchain/detection.js';
import type { Installer } from './installer.js';

const FILES = '/opt/ahe-mining';
const SETUP_TIMEOUT_MS = 600_000;

/** Unlike `git clean`, this pays no heed to .gitignore, and spares only what the install made. */
const RESET =
  'git reset -q --hard && git ls-files -z --others --directory --exclude-from=.git/info/exclude | xargs -0 rm -rf --';

/** What the verifier reports for the test command as a whole. */
export const EXIT_CODE_TEST = 'the test command exits with 0';

export interface TestRun {
  /** By the test's name: `pass`, `fail` or `skip`. */
  results: Map<string, string>;
  log: string;
  milliseconds: number;
}

export interface TestSandboxContext {
  installer: Installer;
  scratch: string;
  signal: AbortSignal;
}

/** Runs a candidate's tests with the scripts that its task will have, each time on a fresh tree. */
export class TestSandbox {
  #isUsed = false;

  private constructor(
    private readonly sandbox: Sandbox,
    private readonly signal: AbortSignal,
  ) {}

  static async use<T>(
    { installer, scratch, signal }: TestSandboxContext,
    toolchain: Toolchain,
    trees: FixTrees,
    work: (sandbox: TestSandbox) => Promise<T>,
  ): Promise<T> {
    const packing = Promise.all([
      checkoutFiles(trees.before),
      testFiles(toolchain.test_command, trees.after, []),
      solutionFiles(toolchain.test_command, trees),
    ]);
    const sandbox = await installer.start(toolchain, trees, signal);
    try {
      const [checkout, tests, solution] = await packing;
      await withDownloadFolder(scratch, async (folder) => {
        await writeFiles(folder, {
          ...inFolder('checkout', checkout),
          ...inFolder('tests', tests),
          ...inFolder('solution', solution),
        });
        await sandbox.upload(folder, FILES);
      });
      const own = new TestSandbox(sandbox, signal);
      await own.#mustRun(`bash ${FILES}/checkout/checkout.sh`);
      return await work(own);
    } finally {
      await sandbox.stop();
    }
  }

  async run(state: keyof FixTrees, files: readonly string[], timeoutMs: number): Promise<TestRun> {
    const { sandbox, signal } = this;
    const results = `${sandbox.paths.logs}/verifier/results.txt`;
    const steps = [
      `cat >${FILES}/tests/files.txt && rm -f ${results}`,
      ...(this.#isUsed ? [RESET] : []),
      ...(state === 'after' ? [`bash ${FILES}/solution/solve.sh`] : []),
      `bash ${FILES}/tests/run-tests.sh`,
    ];
    this.#isUsed = true;
    const stdin = files.map((file) => `${file}\n`).join('');
    const startedAt = performance.now();
    const { stdout: log, timedOut } = await sandbox.exec(`exec 2>&1; ${steps.join(' && ')}`, {
      stdin,
      timeoutMs,
      signal,
    });
    const milliseconds = performance.now() - startedAt;
    if (timedOut) throw new Rejection('timed_out', `after ${Math.round(timeoutMs / 1000)} s`);
    return { results: parseResults(await this.#read(`cat ${results}`)), log, milliseconds };
  }

  /** A dependency may bring a published copy of the project, as test runners do of the libraries they use. */
  async refuseInstalledCopy(packageNames: readonly string[], fix: Fix): Promise<void> {
    const [longest] = [...fix.addedLines].sort((a, b) => b.length - a.length);
    if (!longest) return;
    const named = packageNames.map((name) => `-path ${shellQuote(`*node_modules/${name}`)}`);
    const modules = [...new Set(fix.paths.filter((path) => path.endsWith('.py')).map(moduleOf))];
    const sites = `$(python3 -c 'import site; print(*site.getsitepackages(), site.getusersitepackages())')`;
    const folders = [
      ...(named.length > 0 ? [`find node_modules -type d \\( ${named.join(' -o ')} \\) -prune -print`] : []),
      ...modules.map((module) => `for site in ${sites}; do echo "$site"/${shellQuote(module)}; done`),
    ];
    const search = `while read -r folder; do grep -rlF -e ${shellQuote(longest)} "$folder"; done`;
    const found = await this.#read(`{ ${[...folders, ':'].join('; ')}; } 2>/dev/null | ${search} 2>/dev/null`);
    for (const file of found.split('\n').filter(Boolean)) {
      const copied = fix.paths.map((path) => `${shellQuote(posix.dirname(file))}/${shellQuote(posix.basename(path))}`);
      if (holdsFix(await this.#read(`cat ${shellQuote(file)} ${copied.join(' ')}`), fix))
        throw new Rejection('fix_is_visible', file);
    }
  }

  async #mustRun(command: string): Promise<void> {
    const { exitCode, stderr } = await this.sandbox.exec(command, { timeoutMs: SETUP_TIMEOUT_MS, signal: this.signal });
    if (exitCode !== 0) throw new SandboxError(`The checkout cannot be made: ${oneLine(stderr, 500)}`);
  }

  /** `exec` would cut a long output short. */
  async #read(command: string): Promise<string> {
    const chunks: Buffer[] = [];
    const program = await this.sandbox.spawn(command, { onOutput: (bytes) => chunks.push(bytes) });
    program.stdin.end();
    await program.exitCode;
    return Buffer.concat(chunks).toString();
  }
}

function moduleOf(path: string): string {
  return path.replace(/^src\//, '').split('/')[0] ?? path;
}

/** As in the verifier, a name that several tests share passes only if they all do. */
function parseResults(text: string): Map<string, string> {
  const results = new Map<string, string>();
  for (const [status = '', name] of text.split('\n').map((line) => line.split('\t'))) {
    if (name && (status !== 'pass' || !results.has(name))) results.set(name, status);
  }
  return results;
}
