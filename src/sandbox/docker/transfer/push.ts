import type Docker from 'dockerode';
import { engineFailure, withEngineTimeout } from '../engine/engine.js';
import { parseReference } from './reference.js';
import { type ImageTransferOptions, transferImage } from './transfer.js';

/** Pushes an image under `remoteName`, which it also keeps in the engine. Gives `repository@sha256:…`. */
export async function pushImage(
  docker: Docker,
  localName: string,
  remoteName: string,
  signal: AbortSignal,
  options: ImageTransferOptions = {},
): Promise<string> {
  const { registry, repository, version: tag } = parseReference(remoteName);
  try {
    await withEngineTimeout(() => docker.getImage(localName).tag({ repo: repository, tag }));
    const digest = await transferImage(
      'push',
      remoteName,
      // The engine refuses a push that has no credentials at all, even where the registry needs none.
      (credentials = { serveraddress: registry }, abortSignal) =>
        docker.getImage(repository).push({ tag, authconfig: credentials as Docker.AuthConfig, abortSignal }),
      signal,
      options,
    );
    if (!digest) throw new Error('the engine stopped before the push was complete');
    return `${repository}@${digest}`;
  } catch (error) {
    signal.throwIfAborted();
    throw engineFailure(`push ${remoteName}`, error);
  }
}
