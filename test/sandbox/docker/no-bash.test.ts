import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { runTaskScript } from '../../../src/evaluation/trial/task-script.js';
import { runVerifier } from '../../../src/evaluation/trial/verifier/verifier.js';
import { BUNDLE_PATHS } from '../../../src/sandbox/docker/bundle/image.js';
import { download } from '../../../src/sandbox/download/download.js';
import { call, shell, useTrials } from '../../agent/fixtures.js';
import { readTask, taskWith } from '../../dataset/fixtures.js';
import { playing, useExternalTrials } from '../../external/fixtures.js';
import { SEED } from '../../harness/fixtures.js';
import { hasBackend } from '../../support/engines.js';
import { BUSYBOX, folderWith, NEVER, output, PATIENCE_MS, untilExists, useBackend, WITHOUT_BASH } from '../fixtures.js';

describe.skipIf(!hasBackend('docker'))('an image without bash', () => {
  const { start } = useBackend('docker');
  const { trial } = useTrials();
  const prepare = useExternalTrials('docker');

  it("runs the built-in agent, and a task's scripts that ask for bash", async () => {
    const task = await readTask(path.join(import.meta.dirname, '../../../datasets/features/no-bash'));
    const sandbox = await start(task.environment);
    expect((await runVerifier(sandbox, task, [], NEVER)).reward).toBe(0);
    const sort = call('run_shell_command', { command: 'sort -u words.txt >distinct.txt', background: true });
    const { results } = await trial(SEED, [shell('command -v bash'), sort], { sandbox });
    expect(results).toEqual(['[exit code 127]', expect.stringContaining('Started as pid')]);
    await untilExists(sandbox, 'distinct.txt');
    expect((await runVerifier(sandbox, task, [], NEVER)).reward).toBe(1);
  });

  it('says when a script ran under sh, and uses a bash that is installed later', async () => {
    const sandbox = await start(WITHOUT_BASH.dash());
    const scripts = {
      flags: '#!/bin/bash -e\nfalse\necho went on',
      plain: 'echo "[${BASH:+bash}]"',
      python: '#!/usr/bin/env python3\nprint(6 * 7)',
    };
    await sandbox.upload(folderWith(scripts), '/tests');
    const run = (name: string) => runTaskScript(sandbox, `/tests/${name}`, { timeoutMs: PATIENCE_MS });
    expect(await run('flags')).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/^\nahe: .* no bash/) });
    expect((await run('plain')).stdout).toMatch(/^\[\]\n\nahe: .*\/tests\/plain ran under sh/);
    expect((await run('python')).stdout).toBe('42\n');
    await output(sandbox, `printf '#!/bin/sh\\necho installed' >/usr/local/bin/bash; chmod +x /usr/local/bin/bash`);
    expect(await output(sandbox, 'echo sh')).toBe('installed\n');
  });

  it.runIf(BUSYBOX)('runs a command agent on BusyBox, ends all of it in time, and gives its files', async (context) => {
    const ask = `fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",
      headers: { authorization: "Bearer " + process.env.OPENAI_API_KEY },
      body: JSON.stringify({ model: process.env.AHE_MODEL, messages: [{ role: "user", content: "hi" }] }) })`;
    const agent = { name: 'command', command: `${BUNDLE_PATHS.node} -e '${ask}'` };
    const task = { ...(await taskWith()), environment: WITHOUT_BASH.busybox() };
    const { run, sandbox } = await prepare(context, { agent, task, replies: [playing('chat', { main: [] })] });
    const { ending, requests } = await run();
    expect([ending, requests.length]).toEqual([{ kind: 'finished' }, 1]);

    const command = `setsid sh -c 'echo $$ >child; sleep 600; true'; true`;
    const late = await run({}, { as: { name: 'command', command }, limits: { seconds: 3 } });
    expect(late.ending.kind).toBe('timeout');
    expect(await output(sandbox, 'test -s child && { cut -d" " -f3 /proc/$(cat child)/stat || :; }')).toMatch(
      /^Z?\s*$/,
    );
    const copied = await download(sandbox, '.', folderWith(), { exclude: ['*.log'] });
    expect(copied).toMatchObject({ found: 'folder', cutShort: undefined, skipped: 0 });
  });
});
