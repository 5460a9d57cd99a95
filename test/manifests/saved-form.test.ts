import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { unifiedDiff } from '../../src/harness/diff.js';
import { decodeText } from '../../src/support/text/encoding.js';
import { verifyManifests } from '../../src/workflows/verify-manifest/verify.js';
import { crlf, ENCODINGS } from '../support/encodings.js';
import { change, commit, MANIFEST, manifest, RULES, repository } from './fixtures.js';

const mixed = (text: string) => text.replace('\n', '\r\n');

test.for<[string, string, (text: string) => string, string]>([
  ['commit', 'UTF-16 BE', crlf, 'false'],
  ['patch', 'UTF-16 LE', crlf, 'true'],
  ['nothing', 'UTF-16 LE', mixed, 'true'],
  ['commit', 'UTF-8 with a mark', mixed, 'true'],
  ['patch', 'UTF-8', mixed, 'false'],
  ['nothing', 'UTF-8', mixed, 'true'],
  ['nothing', 'UTF-8', String, 'true'],
  ['nothing', 'UTF-8', crlf, 'input'],
])('a revert by %s alters no other byte of a file in %s (%#)', async ([source, encoding, withEnds, autocrlf]) => {
  const project = await repository();
  project.git('.', 'config', 'core.autocrlf', autocrlf);
  const saved = (...lines: string[]) => ENCODINGS[encoding](withEnds(['Règles', 'Une.  ', ...lines].join('\n')));
  const [before, after] = [saved('Fin'), saved('Bad.', 'Fin')];
  writeFileSync(project.path(RULES), before);
  commit(project);
  writeFileSync(project.path(RULES), after);
  const [was, is] = [before, after].map((content) => new Map([['systemprompt.md', content]]));
  const recorded = source === 'nothing' ? {} : { commit: commit(project) };
  const entry = change('c', ['bad'], source === 'patch' ? { patch: unifiedDiff(was, is) } : recorded);
  const later = source === 'nothing' ? [] : ['Later.'];
  writeFileSync(project.path(RULES), saved('Bad.', 'Fin', ...later));
  const written = manifest([{ ...entry, last: 0 }]).replace('"last": 0', '"last": ["a",  {"é":1.0}]');
  project.write({ [MANIFEST]: '' });
  writeFileSync(project.path(MANIFEST), ENCODINGS[encoding](withEnds(written)));

  await verifyManifests({ workspace: project.path('workspace'), results: project.path('r.json'), apply: true });

  expect(readFileSync(project.path(RULES))).toEqual(saved('Fin', ...later));
  const bytes = readFileSync(project.path(MANIFEST));
  expect(bytes).toEqual(ENCODINGS[encoding](withEnds(decodeText(bytes))));
  expect(decodeText(bytes)).toContain('"last": ["a",  {"é":1.0}],\n');
  expect(project.read(`workspace/${JSON.parse(decodeText(bytes)).changes[0].discarded_patch}`)).toContain('+Bad.');
});
