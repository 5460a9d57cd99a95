export const DOCKER_HUB = 'docker.io';

/** An image's name, in its parts. */
export interface ImageReference {
  /** A host, perhaps with a port. */
  registry: string;
  /** The name as written, less its tag and digest. */
  repository: string;
  /** The digest, or else the tag. The engine takes no version to mean every tag, so this is never empty. */
  version: string;
}

export function parseReference(name: string): ImageReference {
  const [, repository = '', tag, digest] = /^(.*?)(?::([^:/@]*))?(?:@(.*))?$/s.exec(name) ?? [];
  const [first = '', ...rest] = repository.split('/');
  const namesHost = rest.length > 0 && (/[.:A-Z]/.test(first) || first === 'localhost');
  return { registry: namesHost ? registryAt(first) : DOCKER_HUB, repository, version: digest || tag || 'latest' };
}

/** The registry that a host or a URL stands for. */
export function registryAt(address: string): string {
  const host = address.replace(/^https?:\/\/|\/.*/g, '');
  return host === 'index.docker.io' ? DOCKER_HUB : host;
}
