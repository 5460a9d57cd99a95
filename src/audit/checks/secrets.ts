import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { recordsOnDisk } from '../../harness/manifest/folding/record.js';
import { listManifests } from '../../harness/manifest/read.js';
import { componentIn, isRegistration } from '../../harness/profiles/profiles.js';
import { readOutputIfPresent } from '../../support/files/files.js';
import { ISSUED_KEYS, KEY_SHAPES } from '../../support/secrets.js';
import { decodeText } from '../../support/text/encoding.js';
import { error, type Finding, lineAt } from '../finding.js';
import { type HarnessScans, isDotEnvFile } from '../scan.js';

const MAX_LOOSE_FILE_BYTES = 2 ** 20;

const PLACEHOLDER = /x{6}|0{8}|your|example|placeholder|changeme/i;
const SAMPLE = new RegExp(`${PLACEHOLDER.source}|abc|1234|xyz|test|fake|dummy|sample`, 'i');

/** In the harness, its manifests, and the loose files beside it. `known` are the user's own model keys. */
export async function checkSecrets(scans: HarnessScans, known: readonly string[]): Promise<Finding[]> {
  const [scan] = scans;
  const inHarness = scans.flatMap((each) => [...each.files.keys()].map((file) => ({ file, each })));
  const once = new Map(inHarness.toReversed().map((entry) => [scan.resolve(entry.file), entry]));
  const texts = new Map([...once.values()].reverse().map(({ file, each }) => [file, each.text(file)]));
  const { dir } = scan;
  const manifests = (await listManifests(dir)).map((file) => path.relative(dir, file));
  for (const file of [...readdirSync(dir), ...manifests, ...scans.flatMap(({ envFiles }) => envFiles)]) {
    if (once.has(scan.resolve(file)) || !scan.resolve(file)) continue;
    const info = lstatSync(path.join(dir, file));
    if (info.isFile() && info.size <= MAX_LOOSE_FILE_BYTES)
      texts.set(file, decodeText(readFileSync(path.join(dir, file))));
  }
  for (const [file, content] of recordsOnDisk(dir)) texts.set(file, decodeText(content));
  const findings = [...texts].flatMap(([file, text]) => {
    if (!scan.isCli || file.startsWith('manifests/') || scans.some(({ profile }) => isRegistration(profile, file)))
      return findKeysIn(file, text, known);
    // A project's own files, and its skills' samples, are full of what only looks like a key.
    const owner = once.get(scan.resolve(file))?.each;
    if (!owner) return findKeysIn(file, text, known, []);
    const mayHoldSamples = /^(skills|sub_agents)$/.test(componentIn(owner.profile, file) ?? '');
    return findKeysIn(file, text, known, ISSUED_KEYS, mayHoldSamples ? SAMPLE : PLACEHOLDER);
  });
  const ignored = await ignoredDotEnvFiles(findings.map(({ file }) => file).filter(isDotEnvFile), dir);
  return findings.filter(({ file }) => !ignored.includes(file));
}

/** The `.env` files that cannot reach a commit. With no repository yet, those that the `.gitignore` names. */
async function ignoredDotEnvFiles(files: readonly string[], dir: string): Promise<string[]> {
  if (files.length === 0) return [];
  const { WorkTree } = await import('../../harness/git/git.js');
  if (await WorkTree.find(dir)) return (await import('../../harness/git/ignored.js')).ignoredThroughLinks(dir, files);
  const lines = ((await readOutputIfPresent(path.join(dir, '.gitignore'))) ?? '').split('\n');
  const names = lines.map((line) => line.trim().replace(/^[/*]+/, ''));
  const isNamed = (file: string) =>
    names.some((name) => (name.endsWith('*') ? file.startsWith(name.slice(0, -1)) : file === name));
  return files.filter((file) => isNamed(file) || isNamed(path.posix.basename(file)));
}

/** The first of each kind, and never the secret itself. */
export function findKeysIn(
  file: string,
  text: string,
  known: readonly string[],
  shapes = KEY_SHAPES,
  placeholder = PLACEHOLDER,
): Finding[] {
  const offsets: [string, number][] = known.map((key) => ['your model key', text.indexOf(key)]);
  for (const [kind, pattern] of shapes) {
    for (const match of text.matchAll(pattern)) {
      if (placeholder.test(match[0])) continue;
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
