import { redact, secretsAmong } from '../../../support/secrets.js';
import { oneLine } from '../../../support/text/text.js';
import { BuildError, SandboxError } from '../../sandbox.js';
import { type RegistryLogin, secretsOf } from './credentials.js';
import { DOCKER_HUB, parseReference } from './reference.js';

/** An error on the way to a registry says nothing about the task, and may be over by the next attempt. */
export const REGISTRY_OUTAGE =
  /dial tcp|i\/o timeout|TLS handshake|connection reset|toomanyrequests|Client\.Timeout|: 50\d /;
const RATE_LIMIT = /toomanyrequests|too many requests|rate limit|\b429 /i;
const REFUSED_LOGIN = /unauthorized|no basic auth|authentication required|authorization failed|denied|forbidden/i;
const MISSING = /manifest unknown|not found|name unknown/i;

/** Words the engine's `failure` for the user. It is a `BuildError` if another attempt would fail too. */
export function registryFailure(
  action: 'pull' | 'push',
  name: string,
  failure: string,
  login: RegistryLogin,
): SandboxError {
  const { registry } = parseReference(name);
  const said = oneLine(redact(failure, secretsAmong(secretsOf(login))), 400);
  const message = (cause: string, fix: string) => `Docker cannot ${action} ${name}: ${cause} (${said}). ${fix}`;
  const logIn = `\`docker login${registry === DOCKER_HUB ? '' : ` ${registry}`}\``;
  // The image's own name may hold any of the words.
  const says = (pattern: RegExp) => pattern.test(failure.replaceAll(parseReference(name).repository, ''));
  if (says(RATE_LIMIT)) {
    const fix = login.credentials ? 'Wait, or use a mirror.' : `Wait, or run ${logIn} for a higher limit.`;
    return new SandboxError(message(`the rate limit of ${registry} has been reached`, fix));
  }
  if (says(REGISTRY_OUTAGE)) {
    const fix = `Check the network${action === 'pull' ? ', or load the image into the engine yourself' : ''}.`;
    return new SandboxError(message(`${registry} cannot be reached`, fix));
  }
  if (says(REFUSED_LOGIN)) {
    // Docker Hub gives one answer for a private image and a misspelt one.
    return new BuildError(
      message(`${registry} refused access`, `${login.explanation} Check the name, or run ${logIn}.`),
    );
  }
  if (says(/no matching manifest/)) {
    return new BuildError(message("it is not made for this engine's CPU", 'Pull it yourself with --platform.'));
  }
  if (says(MISSING)) return new BuildError(message(`${registry} has no such image`, 'Check the name and the tag.'));
  if (says(/invalid reference|invalid tag|lowercase/)) return new BuildError(message('bad name', 'Check the name.'));
  return new SandboxError(`Docker cannot ${action} ${name}: ${said}.`);
}
