// What the fixtures of the agent CLIs, and their tests, have in common.

import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, vi } from 'vitest';
import { taskWith } from '../../dataset/fixtures.js';
import { dockerfile } from '../../sandbox/fixtures.js';
import { useExternalTrials } from '../fixtures.js';

export const ELSEWHERE = 'http://127.0.0.1:9';
export const SKILL = '---\nname: pruning\ndescription: SKILL_SUMMARY\n---\nSKILL_BODY\n';
export const HOOK = '#!/bin/bash\r\necho "HOOK_RAN_IN $PWD" >&2\r\nexit 2\r\n';
export const hooksRunning = (command) => ({
  PostToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }],
});
export const OFFLINE = '[environment]\nallow_internet = false\n';

/** No checkout, and with a rule of its own in this file. */
export const taskFor = (rules: string, user = 'root') =>
  taskWith({
    'task.toml': `[agent]\nuser = "${user}"\n[environment]\nallow_internet = false\n`,
    'environment/Dockerfile': dockerfile(
      `RUN echo TASK_RULE | tee ${rules} && git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a`,
      'ENV PATH=/image-path:$PATH NOTE=FROM_THE_IMAGE',
      'RUN useradd -m worker && chown -R worker /app',
    ).Dockerfile,
  });

/** Downloads each CLI from the npm registry, unless the engine already has its bundle. */
export function useRealClis() {
  beforeAll(() => void vi.stubEnv('XDG_CACHE_HOME', path.join(tmpdir(), 'ahe-test-cache')));
  afterAll(() => void vi.unstubAllEnvs());
  return useExternalTrials('docker');
}
