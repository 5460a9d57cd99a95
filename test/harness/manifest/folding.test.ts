import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { Delivery } from '../../../src/harness/delivery/delivery.js';
import { planDelivery } from '../../../src/harness/delivery/plan.js';
import { treeAt } from '../../../src/harness/file-tree.js';
import { Branches } from '../../../src/harness/git/branches.js';
import { foldedOnBranch } from '../../../src/harness/manifest/folding/folding.js';
import { MAIN_RECORD } from '../../../src/harness/manifest/folding/record.js';
import { audit } from '../../../src/workflows/audit/audit.js';
import { validate } from '../../../src/workflows/audit/validate.js';
import { draftManifest } from '../../../src/workflows/manifest/draft.js';
import { foldManifests, unfoldManifests } from '../../../src/workflows/manifest/fold.js';
import { listVerdicts, savedContent } from '../../../src/workflows/manifest/show.js';
import { verifyManifests } from '../../../src/workflows/verify-manifest/verify.js';
import { change, manifest, results } from '../../manifests/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { type Files, snapshotOf } from '../fixtures.js';

const RULES = 'systemprompt.md';
const KEPT = { verification: { status: 'verified', verdict: 'keep' } };
const PATCH = 'manifests/reverted/m-ch_1.patch';

const settled = (iteration: number, more = {}) =>
  manifest([change('ch_1', ['good'], { summary: `Rule ${iteration}`, verdict: 'keep', ...more })], {
    iteration,
    ...KEPT,
  });
const at = (iteration: number) => `manifests/${String(iteration).padStart(2, '0')}.json`;
const rounds = (first: number, length: number, more = {}) =>
  Object.fromEntries(Array.from({ length }, (_, index) => [at(first + index), settled(first + index, more)]));

function workspaceWith(files: Files, { isRepository = false } = {}) {
  const [workspace, outside] = [folderWith(), folderWith({ 'r.json': results(['good'], ['bad']) })];
  const place = (file: string) => path.join(workspace, file);
  const write = (more: Files) => {
    for (const [file, content] of snapshotOf(more)) {
      mkdirSync(path.dirname(place(file)), { recursive: true });
      writeFileSync(place(file), content);
    }
  };
  const settings = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
  const env = { PATH: process.env.PATH, HOME: outside };
  const git = (...args: string[]) =>
    execFileSync('git', [...settings, ...args], { cwd: workspace, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  const commit = () => {
    git('add', '--all');
    git('commit', '-m', 'Work');
  };
  write({ [RULES]: 'One.\n', ...files });
  if (isRepository) git('init', '-b', 'main');
  if (isRepository) commit();
  const journal = path.join(outside, 'journal.json');
  const plan = planDelivery({ base: new Map(), steps: [] }, new Map());
  const prepare = (manifests: Files) =>
    Delivery.prepare(workspace, journal, plan, { message: 'Manifests', files: snapshotOf(manifests) });
  return {
    ...{ workspace, journal, place, write, git, commit, prepare },
    read: (file: string) => readFileSync(place(file), 'utf8'),
    names: () => readdirSync(place('manifests')).filter((name) => name !== '.gitattributes'),
    listed: async () => (await listVerdicts(workspace)).map(({ file }) => path.relative(workspace, file)),
    fold: () => foldManifests({ workspace }),
    deliver: async (manifests: Files) => (await prepare(manifests)).complete(),
    verify: (more = {}) => verifyManifests({ workspace, results: path.join(outside, 'r.json'), ...more }),
    errors: async (more = {}) =>
      (await validate({ dir: workspace, ...more })).findings
        .filter(({ severity }) => severity === 'error')
        .map(({ rule, file, line }) => [rule, file, line].filter(Boolean).join(' ')),
  };
}

describe('the record', () => {
  test('gives back the very bytes of each manifest and saved patch', async () => {
    const research = { id: 'c', description: 'D.', files: [RULES], predicted_fixes: [7], constraint_level: 'prompt' };
    const reverted = { verdict: 'revert', reverted_at: '2026-01-03', discarded_patch: PATCH };
    const files = snapshotOf({
      [at(1)]: `${settled(1, { own_key: { nested: [null, '日本\u2028語'] } })}\n`,
      [at(2)]: JSON.stringify(JSON.parse(settled(2)), null, '\t'),
      [at(3)]: `\uFEFF${settled(3).replaceAll('\n', '\r\n')}`,
      [at(4)]: Buffer.from(`\uFEFF${settled(4)}`, 'utf16le'),
      [at(5)]: Buffer.from(`\uFEFF${settled(5)}`, 'utf16le').swap16(),
      [at(6)]: settled(6).replace('"author"', '"big": 12345678901234567890, "one": 1.0, "9": "\\u00e9", "author"'),
      [at(7)]: JSON.stringify({ iteration: 7, changes: [research], ...KEPT }),
      [at(8)]: settled(8, reverted),
      [PATCH]: '--- a/x\r\n+++ b/x\n',
    });
    const { workspace, fold, names, read, place } = workspaceWith(Object.fromEntries(files));

    expect((await foldManifests({ workspace, dryRun: true })).manifests).toHaveLength(8);
    expect(names()).toHaveLength(9);
    await fold();

    expect(names()).toEqual(['folded.ndjson']);
    const record = read(MAIN_RECORD);
    expect(record).toContain('\n{"verdict":"keep","summary":["ch_1 keep: Rule 1"],"file":"01.json",');
    expect([(await fold()).manifests, read(MAIN_RECORD)]).toEqual([[], record]);
    for (const [file, content] of files) expect(await savedContent(workspace, file), file).toEqual(content);
    await unfoldManifests({ workspace });
    for (const [file, content] of files) expect(readFileSync(place(file)), file).toEqual(content);
    expect(existsSync(place(MAIN_RECORD))).toBe(false);
  });

  test('takes nothing that is unsettled, damaged, foreign or ignored by git', async () => {
    const status = (word: string, more = {}) =>
      manifest([change('ch_1', ['good'], more)], { verification: { status: word } });
    const staying = {
      'manifests/pending.json': status('pending'),
      'manifests/draft.json': status('draft'),
      'manifests/open.json': status('partial', { verdict: 'partial', outcome: 'open' }),
      'manifests/refuted.json': status('partial', { verdict: 'revert' }),
      'manifests/damaged.json': settled(1).slice(1),
      'manifests/pod.json': '{"kind": "Pod"}',
      'manifests/private.json': settled(2),
    };
    const files = { ...staying, ...rounds(3, 1), '.gitignore': 'private.json\n' };

    expect((await workspaceWith(files, { isRepository: true }).fold()).manifests).toEqual([at(3)]);
  });

  test('keeps both manifests when a name is used again', async () => {
    const { workspace, fold, write, listed } = workspaceWith({ 'manifests/m.json': settled(1) });
    await fold();
    write({ 'manifests/m.json': settled(2) });
    await fold();
    write({ 'manifests/m.json': settled(2) });

    const files = await listed();

    expect(files).toEqual(['manifests/m.json', expect.stringMatching(/^manifests\/m~\w{6}\.json$/)]);
    expect(String(await savedContent(workspace, files[1]))).toBe(settled(1));
  });

  test.each([
    ['<<<<<<< HEAD', /marks a merge conflict/],
    ['{"verdict":"keep","summ', /not valid JSON/],
    ['{"file":"../x.json","format_version":1,"text":""}', /no folded manifest/],
    ['{"file":"x.json","format_version":1,"text":"","patches":{"x":""}}', /patch outside/],
    ['{"format_version":2}', /newer ahe/],
  ])('with the line %s is reported, and never written', async (line, message) => {
    const { workspace, fold, deliver, verify, write, read, errors, names } = workspaceWith(rounds(1, 1));
    await fold();
    const damaged = `${read(MAIN_RECORD)}${line}\n`;
    write({ [MAIN_RECORD]: damaged, ...rounds(2, 5) });

    for (const work of [fold, verify, () => deliver(rounds(7, 1))]) await expect(work()).rejects.toThrow(message);

    expect([read(MAIN_RECORD), names().length]).toEqual([damaged, 6]);
    expect(await errors()).toEqual([`invalid-manifest ${MAIN_RECORD} 2`]);
    expect(String(await savedContent(workspace, '01'))).toBe(settled(1));
  });

  test('that a formatter has spread out gets a few errors, and not one for each line', async () => {
    const { fold, write, read, errors } = workspaceWith(rounds(1, 1));
    await fold();
    write({ [MAIN_RECORD]: JSON.stringify(JSON.parse(read(MAIN_RECORD)), null, 2) });

    expect(await errors()).toHaveLength(10);
  });
});

describe('a delivery', () => {
  test('leaves a few files however many land, and a revised manifest replaces the folded one', async () => {
    const { deliver, names, listed, git, read } = workspaceWith({}, { isRepository: true });

    await deliver(rounds(1, 3));
    expect(names()).toEqual(['01.json', '02.json', '03.json']);
    expect(await deliver(rounds(4, 10))).toMatchObject({ commits: 1, ignored: [] });
    expect(names()).toEqual(['13.json', 'folded.ndjson']);
    await deliver({ ...rounds(5, 1, { summary: 'Revised' }), ...rounds(14, 2) });

    expect(names()).toEqual(['05.json', '14.json', '15.json', 'folded.ndjson']);
    expect(await listed()).toEqual(Object.keys(rounds(1, 15)));
    expect([read(MAIN_RECORD).includes('Rule 5'), git('status', '--porcelain')]).toEqual([false, '']);
  });

  test("commits nothing of the user's that is uncommitted", async () => {
    const { deliver, write, fold, git, listed } = workspaceWith(rounds(1, 1), { isRepository: true });
    write(rounds(2, 1));
    await deliver(rounds(3, 4));
    expect(git('status', '--porcelain')).toBe(`?? ${at(2)}`);
    await fold();
    const status = git('status', '--porcelain');

    await deliver(rounds(7, 5));

    expect(git('status', '--porcelain')).toBe(status);
    expect(git('ls-files', 'manifests/1*', 'manifests/folded-*')).toBe('manifests/11.json\nmanifests/folded-10.ndjson');
    expect(await listed()).toHaveLength(11);
  });

  test('that stops half-way has lost nothing, and is completed', async () => {
    const { workspace, journal, deliver, place, names, listed } = workspaceWith(rounds(1, 4));
    // A folder in the place of the new manifest stops it there.
    mkdirSync(place(`${at(5)}/in-the-way`), { recursive: true });
    await expect(deliver(rounds(5, 1))).rejects.toThrow('EISDIR');
    rmSync(place(at(5)), { recursive: true });
    expect(await listed()).toEqual(Object.keys(rounds(1, 4)));

    await (await Delivery.recover(workspace, journal)).complete();

    expect([names(), await listed()]).toEqual([['05.json', 'folded.ndjson'], Object.keys(rounds(1, 5))]);
  });

  test('on two branches at once merges, even where .gitattributes is not heeded', async () => {
    const { workspace, git, write, names, listed } = workspaceWith(rounds(1, 2), { isRepository: true });
    const branches = await Branches.of(workspace);
    const branch = async (base: string, manifests: Files) =>
      branches.commit(base, await foldedOnBranch(treeAt(workspace, base), snapshotOf(manifests)), 'Manifests');
    const prose = (seed: number) => ({ root_cause: Array.from({ length: 300 }, (_, index) => seed * index).join() });
    write({ '.git/info/attributes': '* !merge\n' });

    for (const first of [3, 23]) {
      const base = git('rev-parse', 'HEAD');
      const one = await branch(base, rounds(first, 10, prose(first)));
      // These are so like the first two that git would take one for a rename.
      const other = await branch(base, rounds(first + 10, 10, { summary: 'x'.repeat(first) }));
      for (const commit of [one, other]) git('merge', '--no-edit', commit);
    }

    expect(await listed()).toEqual(Object.keys(rounds(1, 42)));
    expect(names().length).toBeLessThanOrEqual(5);
  });
});

describe('once folded, a manifest', () => {
  test('is merged by git with what another branch folded', async () => {
    const { git, write, fold, commit, listed } = workspaceWith({}, { isRepository: true });
    for (const [index, name] of ['one', 'other'].entries()) {
      git('switch', '-c', name, 'main');
      write(rounds(index + 1, 1));
      await fold();
      commit();
    }

    git('merge', '--no-edit', 'one');

    expect(await listed()).toEqual([at(1), at(2)]);
  });

  test('is validated and audited as before', async () => {
    const key = `ghp_${'aB3d'.repeat(9)}`;
    const { workspace, fold, errors, place } = workspaceWith({ ...rounds(1, 1), ...rounds(2, 1, { root_cause: key }) });
    const { score, manifests } = await audit({ dir: workspace });

    await fold();

    expect(await audit({ dir: workspace })).toMatchObject({ score, manifests });
    expect(await errors()).toEqual([`secret ${MAIN_RECORD} 2`]);
    expect(await errors({ dir: place(MAIN_RECORD) })).toEqual(['secret folded.ndjson 2']);
    expect(await errors({ dir: place(at(1)), strict: true })).toEqual(['vague-evidence folded.ndjson 1']);
    await expect(errors({ dir: place(at(3)) })).rejects.toThrow('does not exist');
  });

  test('covers its own edit, and no later one', async () => {
    const { workspace, write, fold, commit, errors, git } = workspaceWith(rounds(1, 1), { isRepository: true });
    const base = git('rev-parse', 'HEAD');
    const claims = { failureEvidence: 'E.', rootCause: 'C.', targetedFix: 'F.', expectedFixes: ['good'] };
    await fold();
    git('commit', '--all', '-m', 'Fold');
    expect([git('status', '--porcelain'), await errors({ base })]).toEqual(['', []]);

    write({ [RULES]: 'Two.\n' });
    expect(await errors({ base })).toEqual([`edit-without-manifest ${RULES}`]);
    const drafted = await draftManifest({ workspace, ...claims });
    expect(drafted.manifest.iteration).toBe(2);
    writeFileSync(drafted.file, JSON.stringify({ ...drafted.manifest, ...KEPT }));
    await fold();

    expect(await errors({ base })).toEqual([]);
    await expect(draftManifest({ workspace, ...claims })).rejects.toThrow('no harness edit');
    commit();
    write({ [RULES]: 'Three.\n' });
    commit();
    await unfoldManifests({ workspace });
    commit();
    expect((await audit({ dir: workspace })).findings.map(({ rule }) => rule)).toContain('edit-without-manifest');
  });

  test('is judged and reverted by its old name, though it never was a file in git', async () => {
    const { write, fold, commit, verify, place, read, names } = workspaceWith({}, { isRepository: true });
    write({ [RULES]: 'One.\nTwo.\n', [at(1)]: manifest([change('ch_1', ['bad'])], KEPT) });
    await fold();
    commit();

    const report = await verify({ manifests: [place(at(1))], apply: true });

    expect(report.manifests).toMatchObject([{ file: place(at(1)), status: 'reverted' }]);
    expect([read(RULES), names()]).toEqual(['One.\n', ['01.json', 'reverted']]);
  });

  test('keeps a revert from discarding its edit', async () => {
    const { write, fold, verify } = workspaceWith({}, { isRepository: true });
    write({ [RULES]: 'One.\nTwo.\nThree.\n', ...rounds(1, 1), [at(2)]: manifest([change('ch_2', ['bad'])]) });
    await fold();

    await expect(verify({ apply: true })).rejects.toThrow('cannot be told from those of ch_1');
  });
});

test('verifying folds what is older, and leaves what it judged or was given', async () => {
  const { verify, names, place, write } = workspaceWith({
    ...rounds(1, 5),
    [at(6)]: manifest([change('c', ['good'])]),
  });

  await verify({ dryRun: true });
  expect(names()).toHaveLength(6);
  expect((await verify()).notes).toContainEqual(expect.stringContaining('Folded 5 settled manifests'));
  expect(names()).toEqual(['06.json', 'folded.ndjson']);
  await verify({ manifests: [1, 2, 3, 4].map(at).map(place) });
  expect(names()).toEqual(['01.json', '02.json', '03.json', '04.json', 'folded.ndjson']);
  write({ [at(7)]: manifest([change('c', ['good'])]) });
  await verify();
  expect(names()).toEqual(['07.json', 'folded.ndjson']);
});

test('the patch that a revert has just saved stays a file, however many manifests were judged', async () => {
  const { verify, names, read, write } = workspaceWith({}, { isRepository: true });
  write({ [RULES]: 'One.\nTwo.\n', [at(1)]: manifest([change('c', ['bad'])]) });
  for (const iteration of [2, 3, 4])
    write({ [at(iteration)]: manifest([change('c', ['good'], { file_path: 'MEMORY.md' })], { iteration }) });

  const { manifests } = await verify({ apply: true });

  expect(read(manifests[0].changes[0].discarded_patch)).toContain('+Two.');
  expect(names()).toEqual(['01.json', '04.json', 'folded.ndjson', 'reverted']);
});

test.each([
  [3, ['01.json', '02.json', '03.json', '10.json', '11.json']],
  [6, ['folded-10.ndjson', 'folded-11.ndjson', 'folded.ndjson']],
])('two branches that each verify a manifest beside %i like it merge', async (older, expected) => {
  const files = Array.from({ length: 100 }, (_, index) => `skills/${index}/SKILL.md`);
  const { git, write, verify, commit, names } = workspaceWith(rounds(1, older, { files }), { isRepository: true });
  write({ '.git/info/attributes': '* !merge\n' });
  for (const iteration of [10, 11]) {
    git('switch', '-c', `b${iteration}`, 'main');
    write({ [at(iteration)]: manifest([change('ch_1', ['good'], { files })], { iteration }) });
    await verify();
    commit();
  }

  git('merge', '--no-edit', 'b10');

  expect(names()).toEqual(expected);
});
