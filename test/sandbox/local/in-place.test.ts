import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openInPlace } from '../../../src/sandbox/open.js';
import { hasBackend } from '../../support/engines.js';
import { folderWith, output, privateTmpdir, run } from '../fixtures.js';

async function openOn(name, folder: string, { isReadOnly = false, hidden = [], readOnly = [] } = {}) {
  const inFolder = (files: string[]) => files.map((file) => path.join(folder, file));
  const limits = { isReadOnly, hidden: inFolder(hidden), readOnly: inFolder(readOnly) };
  const { sandbox } = await openInPlace(name, { folder, ...limits });
  onTestFinished(() => sandbox.stop());
  return sandbox;
}

describe.each(['bubblewrap', 'process'].filter(hasBackend))('%s on a real folder', (name) => {
  it('works in place, keeps its own files elsewhere, and removes only those', async () => {
    const temporary = privateTmpdir();
    const folder = path.join(folderWith({ "it's here/old.txt": 'old' }), "it's here");
    const sandbox = await openOn(name, folder);
    await sandbox.upload(folderWith({ 'skill.sh': 'echo skilled' }), sandbox.paths.harness);

    const said = await output(sandbox, 'pwd; cp old.txt new.txt; touch "$AHE_LOGS/agent/log"; bash "$H/skill.sh"', {
      env: { H: sandbox.paths.harness },
    });
    await sandbox.stop();

    expect(said).toBe(`${folder}\nskilled\n`);
    expect(readdirSync(folder)).toEqual(['new.txt', 'old.txt']);
    expect(readdirSync(temporary)).toEqual([]);
  });

  it('passes on no key', async () => {
    vi.stubEnv('OPENAI_API_KEY', 'sk-made-up-for-this-test');
    onTestFinished(() => void vi.unstubAllEnvs());

    expect(await output(await openOn(name, folderWith()), 'env')).not.toContain('sk-made-up');
  });
});

it("process has the user's PATH and HOME", async () => {
  expect(await output(await openOn('process', folderWith()), 'echo "$PATH $HOME"')).toBe(
    `${process.env.PATH} ${homedir()}\n`,
  );
});

describe.skipIf(!hasBackend('bubblewrap'))('bubblewrap on a real folder', () => {
  it('sees nothing beside the folder', async () => {
    const parent = folderWith({ 'work/a': '', 'beside.txt': '' });
    const sandbox = await openOn('auto', path.join(parent, 'work'));

    expect(await output(sandbox, 'ls ..; touch ../made.txt')).toBe('work\n');
    expect(readdirSync(parent)).toEqual(['beside.txt', 'work']);
  });

  it('cannot write to a read-only folder, but can to /tmp', async () => {
    const folder = folderWith({ 'sub/ahe.yaml': 'k: 1' });
    const sandbox = await openOn('auto', folder, { isReadOnly: true, readOnly: ['sub/ahe.yaml'] });

    for (const file of ['new', 'sub/new']) expect((await run(sandbox, `touch ${file}`)).stderr).toContain('Read-only');
    expect(await output(sandbox, 'cp sub/ahe.yaml /tmp/copy; cat /tmp/copy')).toBe('k: 1');
  });

  it('keeps hidden and readOnly paths as they are', async () => {
    const files = { 'sub/.env': 'KEY=1', 'sub/ahe.yaml': 'k: 1', 'sub/runs/record': 'kept' };
    const folder = folderWith(files);
    const sandbox = await openOn('auto', folder, {
      hidden: ['sub/.env', '.env'],
      readOnly: ['sub/ahe.yaml', 'sub/runs', 'absent'],
    });

    expect(await output(sandbox, 'cat sub/.env sub/ahe.yaml && touch sub/other')).toBe('k: 1');
    for (const command of ['echo >sub/.env', 'echo >sub/ahe.yaml', 'touch sub/runs/new', 'mv sub moved', 'rm -r sub'])
      expect((await run(sandbox, command)).exitCode, command).not.toBe(0);
    await sandbox.stop();
    for (const [file, text] of Object.entries(files)) expect(readFileSync(path.join(folder, file), 'utf8')).toBe(text);
    expect(readdirSync(folder)).toEqual(['sub']);
  });

  it.each(['.', 'tmp'])("hides the sandbox's own files when TMPDIR is %s in the folder", async (place) => {
    const folder = folderWith();
    mkdirSync(path.join(folder, 'tmp'));
    vi.stubEnv('TMPDIR', path.join(folder, place));
    onTestFinished(() => void vi.unstubAllEnvs());

    expect(await output(await openOn('auto', folder), 'find . -name pipes')).toBe('');
  });

  it('refuses the root folder', async () => {
    await expect(openOn('auto', '/')).rejects.toThrow('Name a folder with --dir');
  });
});
