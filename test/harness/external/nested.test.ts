import { execSync } from 'node:child_process';
import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { chooseLayout } from '../../../src/agent/layouts.js';
import { audit } from '../../../src/workflows/audit/audit.js';
import { validate } from '../../../src/workflows/audit/validate.js';
import { draftManifest } from '../../../src/workflows/manifest/draft.js';
import { ONE_COMMIT } from '../../agent/checkout-task.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { SKILL, textsOf } from '../fixtures.js';

const claude = await chooseLayout({ agent: { name: 'claude-code' }, workspace: '.' });
const codex = await chooseLayout({ agent: { name: 'codex' }, workspace: '.' });
const HARNESS = {
  'CLAUDE.md': 'Top.',
  'packages/é x/CLAUDE.md': 'Nested. @style.md',
  'packages/é x/style.md': 'Tabs.',
  'web/.claude/rules/a.md': 'A rule.',
  'web/.claude/skills/a/SKILL.md': SKILL,
};
const OTHERS = {
  'web/AGENTS.md': 'Not read beside a CLAUDE.md at the top.',
  'web/CLAUDE.local.md': 'Private.',
  'node_modules/x/CLAUDE.md': 'A dependency.',
  '.ahe/CLAUDE.md': "ahe's own.",
  'tasks/a/task.toml': '',
  'tasks/a/environment/CLAUDE.md': 'A task.',
  'runs/a/run.json': '{}',
  'runs/a/workspace/CLAUDE.md': 'A run.',
  'example/ahe.yaml': '',
  'example/CLAUDE.md': 'Another project.',
};

function repository(files: Record<string, string>): string {
  const dir = folderWith(files);
  execSync(ONE_COMMIT, { cwd: dir });
  return dir;
}

describe('files in subfolders', () => {
  test('are the same harness on disk, at a commit and with no repository', async () => {
    const dir = repository({ ...HARNESS, ...OTHERS, '.gitignore': 'dist\n', 'dist/CLAUDE.md': 'Ignored.' });
    expect(textsOf(await claude.read(dir))).toEqual(HARNESS);
    expect(textsOf(await claude.readAt(dir, 'HEAD'))).toEqual(HARNESS);
    expect(textsOf(await claude.read(folderWith({ ...HARNESS, ...OTHERS })))).toEqual(HARNESS);

    writeFileSync(`${dir}/web/CLAUDE.md`, 'Not yet added.');
    rmSync(`${dir}/web/.claude`, { recursive: true });
    expect([...(await claude.read(dir)).keys()].filter((file) => file.startsWith('web'))).toEqual(['web/CLAUDE.md']);
  });

  test("are Codex's AGENTS.md files, of which an override hides its sibling", async () => {
    const rules = { 'a/AGENTS.md': 'A.', 'b/AGENTS.md': 'Hidden.', 'b/AGENTS.override.md': '' };
    const files = await codex.read(repository({ ...HARNESS, ...rules }));
    expect(textsOf(files)).toEqual(rules);
    expect([...(await codex.load(files)).roles.keys()]).toEqual(['a/AGENTS.md', 'b/AGENTS.override.md']);
  });

  test('are audited, but not counted as sent with each call', async () => {
    const { components, tokens } = await audit({ dir: repository({ ...HARNESS, ...OTHERS }) });
    expect(components.flatMap(({ files }) => files).sort()).toEqual(Object.keys(HARNESS).sort());
    expect(tokens).toBe(1);
  });

  test('need a manifest when they are edited, added or deleted', async () => {
    const dir = repository({ ...HARNESS, ...OTHERS });
    for (const file of ['packages/é x/CLAUDE.md', 'packages/CLAUDE.md', 'example/CLAUDE.md'])
      writeFileSync(`${dir}/${file}`, 'Edited.');
    for (const folder of ['web', 'tasks']) rmSync(`${dir}/${folder}`, { recursive: true });
    const edited = [
      'packages/CLAUDE.md',
      'packages/é x/CLAUDE.md',
      'web/.claude/rules/a.md',
      'web/.claude/skills/a/SKILL.md',
    ];

    const { ok, findings } = await validate({ dir, base: 'HEAD' });
    const unnamed = findings.filter(({ rule }) => rule === 'edit-without-manifest');
    expect([ok, unnamed.map(({ file }) => file).sort()]).toEqual([false, edited]);
    const { manifest } = await draftManifest({ workspace: dir, files: [] });
    expect(manifest.changes.flatMap(({ files }) => files).sort()).toEqual(edited);
  });
});

describe("AGENTS.md is Claude Code's", () => {
  const rules = { 'AGENTS.md': 'Top.', 'a/AGENTS.md': 'A.' };

  test('when there is no CLAUDE.md at the top', async () => {
    const dir = repository(rules);
    expect(textsOf(await claude.read(dir))).toEqual(rules);
    writeFileSync(`${dir}/CLAUDE.md`, 'Mine.');
    expect(textsOf(await claude.read(dir))).toEqual({ 'CLAUDE.md': 'Mine.' });
  });

  test('when the CLAUDE.md beside it names it, unless that is a link to it', async () => {
    const dir = repository({ 'CLAUDE.md': 'Read AGENTS.md.', 'AGENTS.md': 'Top.', 'a/AGENTS.md': '# AGENTS.md' });
    symlinkSync('AGENTS.md', `${dir}/a/CLAUDE.md`);
    const { roles } = await claude.load(await claude.read(dir));
    expect([...roles.keys()].sort()).toEqual(['AGENTS.md', 'CLAUDE.md', 'a/CLAUDE.md']);
  });
});
