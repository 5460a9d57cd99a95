import { spawnSync } from 'node:child_process';
import { expect, it, onTestFinished, vi } from 'vitest';
import { needsBuildKit } from '../../../src/sandbox/docker/image/buildkit.js';
import { imageTag } from '../../../src/sandbox/docker/image/image.js';
import { hasBackend } from '../../support/engines.js';
import { dockerfile, environmentOf, folderWith, freshEnvironment, output, ownBackend } from '../fixtures.js';

it.each([
  ["RUN cat <<'EOF' >file\ntext\nEOF\n", true],
  ['RUN --mount=type=cache,target=/cache make', true],
  ['COPY --from=one --chmod=755 a b', true],
  ['RUN echo $((1<<4)) && cat <<<word\n', false],
])('knows whether %j needs BuildKit', (text, needs) => {
  expect(needsBuildKit(text)).toBe(needs);
});

// Debian's own docker command has BuildKit inside it, and later ones have it as buildx.
const succeeds = (script: string) => spawnSync('sh', ['-c', script]).status === 0;
const hasBuildKit = succeeds('/usr/bin/docker --version | grep -q "version 20" || /usr/bin/docker buildx version');

it.runIf(hasBackend('docker') && hasBuildKit)('hands a build that needs BuildKit to the docker command', async () => {
  vi.stubEnv('DOCKER_CONFIG', folderWith());
  vi.stubEnv('PATH', `/usr/bin:${process.env.PATH}`);
  const { start } = await ownBackend('docker');
  const sandbox = await start(freshEnvironment('docker', 'COPY --chmod=741 Dockerfile seen'));
  expect(await output(sandbox, 'stat -c %a seen')).toBe('741\n');
  await sandbox.stop();
});

it.runIf(hasBackend('docker'))('says at once what to do when there is no BuildKit', async () => {
  vi.stubEnv('PATH', folderWith());
  onTestFinished(() => void vi.unstubAllEnvs());
  const { start } = await ownBackend('docker');
  const environment = environmentOf(dockerfile('RUN --mount=type=cache,target=/cache true'));
  const { message } = await start(environment).catch((error) => error);
  expect(message.split('\n').slice(0, 2)).toEqual([
    'The environment of example cannot be built: it needs BuildKit. Install the docker command with buildx.',
    `Or build it first: docker build -t ${imageTag(environment)} ${environment.contextDir}`,
  ]);
});
