import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { listManifests } from '../../harness/manifest-file.js';
import { decodeText, readTextIfPresent } from '../../support/files.js';
import { error, type Finding, lineAt } from '../finding.js';
import type { Survey } from '../survey.js';

const LARGEST_LOOSE_FILE_BYTES = 2 ** 20;

const KINDS: [string, RegExp][] = [
  ['a private key', /-----BEGIN (?:[A-Z]+ )?PRIVATE KEY-----/g],
  ['a model API key', /\bsk-(?=[\w-]{0,200}\d)[\w-]{20,}/g],
  ['an AWS access key', /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g],
  ['a GitHub token', /\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})/g],
  ['a Slack token', /\bxox[abprs]-\d[\w-]{15,}/g],
  ['a Google API key', /\bAIza[\w-]{35}/g],
  [
    'a key or token',
    /(?:api[_-]?key|secret|token|password)["']?[ \t]{0,8}[:=][ \t]{0,8}["']?(?=[\w+/-]{0,200}\d)[\w+/-]{24,}(?![\w+/.(-])/gi,
  ],
];
const PLACEHOLDER = /x{6}|0{8}|your|example|placeholder|changeme/i;

/** In the harness, its manifests, and the loose files beside it. `known` are the user's own model keys. */
export async function checkSecrets(survey: Survey, known: readonly string[]): Promise<Finding[]> {
  const texts = new Map([...survey.files.keys()].map((file) => [file, survey.text(file)]));
  const ignored = (await readTextIfPresent(path.join(survey.dir, '.gitignore'))) ?? '';
  const isIgnored = (name: string) => name.startsWith('.env') && /^[/*]*\.env/m.test(ignored);
  const loose = readdirSync(survey.dir, { withFileTypes: true }).filter(
    (entry) => entry.isFile() && !isIgnored(entry.name),
  );
  for (const file of [...loose.map(({ name }) => path.join(survey.dir, name)), ...(await listManifests(survey.dir))]) {
    const info = statSync(file, { throwIfNoEntry: false });
    if (info?.isFile() && info.size <= LARGEST_LOOSE_FILE_BYTES)
      texts.set(path.relative(survey.dir, file), decodeText(readFileSync(file)));
  }
  return [...texts].flatMap(([file, text]) => secretsIn(file, text, known));
}

/** The first of each kind, and never the secret itself. */
export function secretsIn(file: string, text: string, known: readonly string[]): Finding[] {
  const offsets: [string, number][] = known.map((key) => ['your model key', text.indexOf(key)]);
  for (const [kind, pattern] of KINDS) {
    for (const match of text.matchAll(pattern)) {
      if (PLACEHOLDER.test(match[0])) continue;
      offsets.push([kind, match.index]);
      break;
    }
  }
  const lines = new Map(
    offsets
      .filter(([, at]) => at >= 0)
      .reverse()
      .map(([kind, at]) => [lineAt(text, at), kind]),
  );
  return [...lines].map(([line, kind]) =>
    error('secret', { file, line }, `it holds ${kind}`, 'Revoke it, and read it from the environment.'),
  );
}
