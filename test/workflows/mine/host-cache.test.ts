import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { textFile } from '../../../src/workflows/mine/repository/commit-files.js';
import { fillCache } from '../../../src/workflows/mine/toolchain/host-cache.js';
import { pipDownloadsFor } from '../../../src/workflows/mine/toolchain/python.js';
import { scratch } from '../../support/scratch.js';

const HAS_PIP = spawnSync('python3', ['-m', 'pip', '--version']).status === 0;

test.runIf(HAS_PIP)("a download that pip cannot make fails with pip's words, and not its long command", async () => {
  vi.stubEnv('PIP_NO_INDEX', '1').stubEnv('PIP_FIND_LINKS', undefined);
  onTestFinished(() => void vi.unstubAllEnvs());

  const error = await fillCache(path.join(scratch, 'cache'), {
    files: new Map([
      ['.ahe-requirements.txt', textFile('no-such-package\n')],
      ['.ahe-constraints.txt', textFile('')],
    ]),
    repository: scratch,
    setupCommand: 'pip install',
    describeImage: async () => ({ python: '3.12', machine: 'x86_64' }),
    signal: new AbortController().signal,
  }).catch((failure) => failure);

  expect(error.message).toContain('No matching distribution found for no-such-package');
  expect(error.message).not.toContain('--platform');
});

const PROJECT_LISTS = ['-r', '.ahe-requirements.txt', '-c', '.ahe-constraints.txt'];

test.each([
  ['python3 -m pip install pytest freezegun', ['pytest', 'freezegun']],
  ['pip install -U "attrs>=23,<25" && pip3 install -q httpx[http2]', ['attrs>=23,<25', 'httpx[http2]']],
  [`python3 -m pytest --version || python3 -m pip install ${PROJECT_LISTS.join(' ')}`, PROJECT_LISTS],
  ['pip install -e .[test] pytest', PROJECT_LISTS],
  ['pip install vendored.tar.gz[extra]', PROJECT_LISTS],
  ['pip install https://example.com/a.tar.gz', PROJECT_LISTS],
])('for %s, this machine downloads %j', (command, downloads) => {
  expect(pipDownloadsFor(command, new Map([['vendored.tar.gz', textFile('')]]))).toEqual(downloads);
});
