// The tracked files that the Evolve Agent may not see, going by their paths.

import path from 'node:path';
import { isManifestPath } from '../../harness/manifest/manifest.js';
import { isInPlaces } from '../../harness/paths.js';
import { factOfEveryCli } from '../../harness/profiles/cli-facts.js';
import { relativeAncestorsOf } from '../../support/files/files.js';

const ENV_FILE = /(^|\/)(\.env([.-][^/]*|rc)?|[^/]+\.env|\.dev\.vars)$/i;
const KEY_FILES = [
  /\.(pem|key|p8|p12|pfx|jks|keystore|keytab|kdbx|ppk|gpg|pgp|ovpn|tfstate(\.backup)?|tfvars(\.json)?|secrets?|token)$/,
  /(^|\/)(id_(rsa|dsa|ecdsa|ed25519)[^/]*|[._]netrc|\.(pgpass|htpasswd|git-credentials|pypirc|npmrc|dockercfg|s3cfg|my\.cnf))$/,
  /(^|\/)\.(ssh|aws|azure|gnupg|kube|secrets?)\/|(^|\/)(\.docker\/config\.json|kubeconfig[^/]*|auth\.json)$/,
  // Source and documents that are about secrets are shown.
  /(^|[/._-])(secrets?|credentials?|passwords?|service[_-]?account|api[_-]?keys?)([._-][\w.-]*)?\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|txt|csv|enc)$/,
  /(^|\/)\.?(secrets?|credentials?)(\/([^/]+\/)*([^/.]+|[^/]+\.(json|ya?ml|toml|ini|txt)))?$/,
];
const KEY_FILE = new RegExp(KEY_FILES.map(({ source }) => source).join('|'), 'i');
/** They name tasks, or say how each is solved. */
const AGENT_RECORDS = /(^|\/)(\.ahe\/|(ahe\.ya?ml|mined\.json)$)/;
/** What marks the folder of a task, a run, a trial and an analysis: a file, and one that must be beside it. */
const FOLDER_MARKERS = [
  ['task.toml', 'task.toml'],
  ['instruction.md', 'tests/test.sh'],
  ['instruction.md', 'solution/solve.sh'],
  ['run.json', 'events.jsonl'],
  ['run.json', 'history.md'],
  ['result.json', 'agent/trajectory.json'],
  ['result.json', 'verifier/reward.txt'],
  ['analysis.json', 'overview.md'],
] as const;

export const isEnvFile = (file: string) => ENV_FILE.test(file);
export const isSecretFile = (file: string) => isEnvFile(file) || KEY_FILE.test(file);

/** `places` are further files and folders to leave out. The project's own top never counts as such a folder. */
export function withheldTest(files: ReadonlySet<string>, places: readonly string[]): (file: string) => boolean {
  const closed = new Set(places);
  for (const file of files) {
    const name = file.slice(file.lastIndexOf('/') + 1);
    for (const [mark, other] of FOLDER_MARKERS)
      if (name === mark && files.has(path.posix.join(file, '..', other))) closed.add(path.posix.dirname(file));
  }
  return (file) =>
    isSecretFile(file) ||
    AGENT_RECORDS.test(file) ||
    isManifestPath(file) ||
    isInPlaces(factOfEveryCli('local'), file) ||
    [...relativeAncestorsOf(file), file].some((place) => closed.has(place));
}
