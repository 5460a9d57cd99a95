import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { shellQuote } from '../../src/support/text/text.js';
import { FRUGAL } from '../cli/project.js';
import { hasBackend } from '../support/engines.js';

const PAGE = readAsset('docs/start/tutorial.md');

const blocks = [...PAGE.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language, text]) => ({ language, text }));

const oneLine = (text: string) => text.replace(/\s+/g, ' ').trim();

/** Each `$ ` line of a console block, with the output that is shown under it. */
function commandsIn(block: string) {
  return block
    .split(/^\$ /m)
    .slice(1)
    .map((text) => ({ command: text.slice(0, text.indexOf('\n')), shown: text.slice(text.indexOf('\n')) }));
}

/** The page may wrap lines, and `...` stands for any text. All else must be there, and nothing more. */
function expectOutput(command: string, printed: string, shown: string): void {
  const pieces = shown.split('...').map((piece) => oneLine(piece).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const isAsShown = new RegExp(`^${pieces.join('.*?')}$`).test(oneLine(printed));
  expect.soft(isAsShown, `${command} printed:\n${printed}\nThe page shows:${shown}`).toBe(true);
}

/** An empty home folder, with the built package installed globally, and with no Docker engine or cluster. */
function newcomersMachine() {
  const home = realpathSync(mkdtempSync(path.join(tmpdir(), 'ahe-tutorial-')));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  for (const folder of ['bin', 'tmp', 'lib/node_modules']) mkdirSync(path.join(home, folder), { recursive: true });
  symlinkSync(assetPath('.'), path.join(home, 'lib/node_modules/ahe'));
  const ahe = [process.execPath, ...FRUGAL, assetPath('dist/cli/main.js')].map(shellQuote).join(' ');
  writeFileSync(path.join(home, 'bin/ahe'), `#!/bin/sh\nexec ${ahe} "$@"\n`, { mode: 0o755 });
  const env = {
    PATH: `${home}/bin:${process.env.PATH}`,
    HOME: home,
    TMPDIR: `${home}/tmp`,
    DOCKER_HOST: `unix://${home}/no-engine.sock`,
    KUBECONFIG: `${home}/no-kubeconfig`,
    npm_config_prefix: home,
    npm_config_update_notifier: 'false',
  };
  return { cwd: home, env };
}

type Shell = ReturnType<typeof newcomersMachine>;

/** Gives the first line of a command that goes on running, as in the reader's first terminal. */
async function leaveRunning(command: string, shell: Shell): Promise<string> {
  const child = spawn('bash', ['-c', `exec ${command} 2>&1`], shell);
  onTestFinished(() => void child.kill());
  return String((await once(child.stdout, 'data'))[0]);
}

async function run(command: string, shell: Shell): Promise<string> {
  const running = promisify(execFile)('bash', ['-c', `exec ${command} 2>&1`], shell);
  onTestFinished(() => void running.child.kill());
  const { stdout } = await running.catch((error) => {
    throw new Error(`${command} exited with ${error.code}:\n${error.stdout}`);
  });
  return stdout;
}

test.runIf(hasBackend('bubblewrap'))("the tutorial's commands print what it shows, and push a branch", async () => {
  const shell = newcomersMachine();
  let printed = '';

  for (const { language, text } of blocks) {
    if (language === 'yaml') appendFileSync(path.join(shell.cwd, 'ahe.yaml'), text);
    // A bash block needs GitHub, so it is not run. It must be what ahe itself told the reader to run.
    else if (language === 'bash') expect(printed).toContain(text);
    else {
      for (const { command, shown } of commandsIn(text)) {
        if (command.startsWith('cd ')) {
          shell.cwd = path.join(shell.cwd, command.slice('cd '.length));
          continue;
        }
        const output = await (command.includes('practice.js') ? leaveRunning : run)(command, shell);
        expectOutput(command, output, shown);
        printed += output;
      }
    }
  }

  const pushed = await run('git --git-dir .git/origin.git show ahe:AGENTS.md', shell);
  expect(pushed).toContain('Export each new function');
  expect(pushed).not.toContain('spreadsheet');
  expect(await run('git show main:AGENTS.md', shell)).toContain('spreadsheet');
  expect(await run('git status --short', shell)).toBe('');
});
