import { randomUUID } from 'node:crypto';
import Docker from 'dockerode';
import { expect, it, onTestFinished, vi } from 'vitest';
import { NODE_IMAGE } from '../../../src/sandbox/docker/bundle/node-source.js';
import { hasBackend } from '../../support/engines.js';
import { environmentOf, folderWith, output, ownBackend } from '../fixtures.js';

// The engine has no emulator, so its own Node image stands in under the name of the other processor's.
it.runIf(hasBackend('docker'))("each image gets the bundle for its own processor, and not the engine's", async () => {
  const other = process.arch === 'x64' ? { arch: 'arm64', home: 'arm64v8' } : { arch: 'x64', home: 'amd64' };
  const [docker, foreign] = [new Docker(), `${other.home}/${NODE_IMAGE}`];
  await docker.getImage(NODE_IMAGE).tag({ repo: `${other.home}/node`, tag: '22-bookworm' });
  onTestFinished(async () => void (await docker.getImage(foreign).remove()));
  const { inspect } = Docker.Image.prototype;
  const relabelled = vi.spyOn(Docker.Image.prototype, 'inspect').mockImplementation(async function () {
    const details = await inspect.call(this);
    return this.name === foreign ? { ...details, Architecture: other.home.replace('v8', '') } : details;
  });
  onTestFinished(() => relabelled.mockRestore());

  const { start } = await ownBackend('docker');
  const bundle = { name: 'tool', key: randomUUID(), fetch: async ({ arch }) => folderWith({ arch }) };
  const archIn = async (image: string) =>
    output(await start(environmentOf({}, { image, bundle })), 'cat /opt/ahe/kit/programs/arch');
  expect(await Promise.all([archIn(foreign), archIn(NODE_IMAGE)])).toEqual([other.arch, process.arch]);
});
