import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ProjectFiles } from '../../../src/audit/project/project.js';
import { reviewRules } from '../../../src/audit/rules/rules.js';
import { HarnessScan } from '../../../src/audit/scan.js';
import { treeOnDisk } from '../../../src/harness/file-tree.js';
import { profileOfWorkspace } from '../../../src/harness/profiles/workspace-profile.js';
import { folderWith } from '../../sandbox/fixtures.js';

type Files = Record<string, string>;

const RULE = '- Always run the tests before you commit.\n';
const RULES = `${RULE}- Keep each function to a single job.\n- Write the reason in the commit message.\n`;
const OTHER = 'Indent with two spaces.\n';
/** Lines of 1,024 bytes. */
const kibibytes = (count: number, letter = 'a') =>
  Array.from({ length: count }, (_, at) => `${String(at).padEnd(1023, letter)}\n`).join('');
const chain = Object.fromEntries([1, 2, 3, 4, 5].map((at) => [`${at}.md`, at < 5 ? `@${at + 1}.md` : OTHER]));

/** A value that starts with `->` makes a link. */
async function review(cli: string, files: Files) {
  const [links, plain] = [true, false].map((isLink) =>
    Object.entries(files).filter(([, text]) => text.startsWith('->') === isLink),
  );
  const workspace = folderWith({ 'src/main.js': '', ...Object.fromEntries(plain ?? []) });
  for (const [file, target] of links ?? []) symlinkSync(target.slice(2), path.join(workspace, file));
  const { profile } = await profileOfWorkspace({ workspace }, cli);
  return reviewRules(new HarnessScan(workspace, profile), await ProjectFiles.at(treeOnDisk(workspace)));
}

test.each<[string, string, Files, ...string[]]>([
  [
    'claude-code',
    'an import that is gone',
    { 'CLAUDE.md': 'Rules.\nSee @docs/style.md.' },
    'warning broken-import CLAUDE.md:2',
  ],
  [
    'claude-code',
    'an import written from the top',
    { 'CLAUDE.md': '@docs/a.md', 'docs/a.md': '@docs/b.md', 'docs/b.md': OTHER },
    'warning broken-import docs/a.md:1',
  ],
  ['claude-code', 'imports past its depth', { 'CLAUDE.md': '@1.md', ...chain }, 'warning broken-import 4.md:1'],
  [
    'claude-code',
    'what only looks like an import',
    {
      'CLAUDE.md':
        'Ask @ann.lee or a@b.md. Use @scope/kit, @types/node.js, @app.route, `@c.md`, @~/d.md, @mine.md, @src\n```\n@e.md\n```\n@CLAUDE.md',
      '.gitignore': 'mine.md',
    },
  ],
  [
    'gemini-cli',
    'an import with a full stop',
    { 'GEMINI.md': 'See @a.md.', 'a.md': RULES },
    'warning broken-import GEMINI.md:1',
  ],
  ['claude-code', 'an import with a full stop', { 'CLAUDE.md': 'See @a.md.', 'a.md': RULES }],
  ['codex', 'an import, which it does not read', { 'AGENTS.md': '@docs/style.md' }],
  [
    'gemini-cli',
    'a file imported twice',
    { 'GEMINI.md': '@a.md\n@./a.md', 'a.md': RULES },
    'warning loaded-twice GEMINI.md:2',
  ],
  ['claude-code', 'a file that it loads once', { 'CLAUDE.md': '@.claude/rules/a.md', '.claude/rules/a.md': RULES }],

  ['codex', 'rules at the limit', { 'AGENTS.md': kibibytes(32) }],
  ['codex', 'rules past the limit', { 'AGENTS.md': kibibytes(34) }, 'warning rules-too-large AGENTS.md:33'],
  ['codex', 'a raised limit', { 'AGENTS.md': kibibytes(34), '.codex/config.toml': 'project_doc_max_bytes = 65536' }],
  [
    'codex',
    'a limit shared along the path',
    { 'AGENTS.md': kibibytes(20), 'a/AGENTS.md': kibibytes(20, 'b'), 'b/AGENTS.md': kibibytes(10, 'c') },
    'warning rules-too-large a/AGENTS.md:13',
  ],
  ['claude-code', 'long rules', { 'CLAUDE.md': kibibytes(50) }],
  ['claude-code', 'a file that it skips', { 'CLAUDE.md': kibibytes(4097) }, 'error rules-too-large CLAUDE.md:1'],

  [
    'claude-code',
    'a counterpart for another agent',
    Object.fromEntries(
      ['CLAUDE', 'AGENTS'].map((name) => [
        `${name}.md`,
        Array.from({ length: 120 }, (_, at) => `${name.toLowerCase()} step${at}`).join('\n'),
      ]),
    ),
  ],
  ['claude-code', 'a hidden file', { 'CLAUDE.md': OTHER, 'AGENTS.md': RULES }, 'warning hidden-rules AGENTS.md:1'],
  [
    'claude-code',
    'a hidden file in a subfolder',
    { 'CLAUDE.md': '@AGENTS.md', 'AGENTS.md': `# AGENTS.md\n${OTHER}`, 'api/AGENTS.md': RULES },
    'warning hidden-rules api/AGENTS.md:1',
  ],
  [
    'claude-code',
    'subfolders that are told of',
    { 'CLAUDE.md': 'Each package has an AGENTS.md.', 'api/AGENTS.md': RULES },
  ],
  ['codex', 'an empty override', { 'AGENTS.md': RULES, 'AGENTS.override.md': '' }, 'warning hidden-rules AGENTS.md:1'],
  ['opencode', 'a hidden file', { 'AGENTS.md': OTHER, 'CLAUDE.md': RULES }, 'warning hidden-rules CLAUDE.md:1'],
  ['opencode', 'notes for another agent', { 'AGENTS.md': OTHER, 'CLAUDE.md': `@AGENTS.md\n${RULES}` }],
  [
    'opencode',
    'rules that its settings list',
    { 'AGENTS.md': RULES, 'docs/a.md': RULE, 'opencode.json': '{"instructions":["docs/*.md"]}' },
    'warning repeated-rule docs/a.md:1',
  ],
  ['claude-code', 'a link', { 'CLAUDE.md': '->AGENTS.md', 'AGENTS.md': RULES }],
  ['claude-code', 'a pointer', { 'CLAUDE.md': 'Read AGENTS.md first.', 'AGENTS.md': RULES }],
  ['claude-code', 'a pointer back', { 'CLAUDE.md': RULES, 'AGENTS.md': 'Read CLAUDE.md first.' }],
  ['claude-code', 'a copy', { 'CLAUDE.md': `# CLAUDE.md\n${RULES}`, 'AGENTS.md': `# AGENTS.md\n${RULES}` }],
  ['claude-code', 'a fallback in use', { 'AGENTS.md': RULES, 'api/AGENTS.md': OTHER }],
  ['codex', 'an override', { 'AGENTS.md': RULES, 'AGENTS.override.md': OTHER }, 'warning hidden-rules AGENTS.md:1'],
  [
    'codex',
    "one person's override",
    { 'AGENTS.md': RULES, 'AGENTS.override.md': OTHER, '.gitignore': '*.override.md' },
  ],

  [
    'codex',
    'a rule restated in a long file',
    {
      'AGENTS.md': `## A\n${RULE}${Array.from({ length: 40 }, (_, at) => `- Use helper number ${at}.\n`).join('')}## B\n${RULE}`,
    },
  ],
  [
    'claude-code',
    'a list of files in two places',
    Object.fromEntries(
      ['CLAUDE.md', '.claude/rules/a.md'].map((file) => [file, '- `CLAUDE.md`: the rules of the whole shop.\n']),
    ),
  ],
  [
    'claude-code',
    "a file that is published for a package's users",
    { 'CLAUDE.md': OTHER, 'kit/AGENTS.md': RULES, 'kit/package.json': '{"files":["AGENTS.md"]}' },
  ],
  ['codex', 'a rule said twice', { 'AGENTS.md': `## A\n${RULE}## B\n${RULE}` }, 'warning repeated-rule AGENTS.md:4'],
  [
    'codex',
    'a fact about two things',
    { 'AGENTS.md': ['A', 'B'].map((name) => `## ${name}\n- Written in TypeScript, with no build.\n`).join('') },
  ],
  ['codex', 'a rule of the folder above', { 'AGENTS.md': RULES, 'a/AGENTS.md': OTHER + RULE }],
  ['codex', 'a copy of the folder above', { 'AGENTS.md': RULES, 'a/AGENTS.md': RULES }],
  ['gemini-cli', 'a copy in a dot folder', { 'GEMINI.md': RULES, '.gemini/GEMINI.md': RULES }],
  ['claude-code', 'a folder after an @', { 'CLAUDE.md': 'Plans go in @./docs/plans/', 'src/a.js': '' }],
  [
    'claude-code',
    'a short order',
    { 'CLAUDE.md': '- Never push to main.', '.claude/rules/a.md': '- Never push to main.' },
    'warning repeated-rule .claude/rules/a.md:1',
  ],
  ['codex', 'a rule of the folder beside', { 'AGENTS.md': OTHER, 'a/AGENTS.md': RULES, 'b/AGENTS.md': RULES }],
  [
    'claude-code',
    'a copy that is also imported',
    { 'CLAUDE.md': `@AGENTS.md\n\n${RULES}`, 'AGENTS.md': RULES },
    'warning loaded-twice AGENTS.md:1',
  ],
  [
    'claude-code',
    'code and lessons',
    { 'CLAUDE.md': `## Lessons\n${RULES}\`\`\`python\ndef f():\n${'    x = 1\n'.repeat(9)}\`\`\`` },
  ],
])('%s: %s', async (cli, _, files, ...expected) => {
  const { findings } = await review(cli, files);
  expect(findings.map(({ severity, rule, file, line }) => `${severity} ${rule} ${file}:${line}`)).toEqual(expected);
});

test('only what goes with every call is sent', async () => {
  const { sent } = await review('claude-code', {
    'CLAUDE.md': '<!-- A note. -->\n@package.json',
    'package.json': '{}',
    'AGENTS.md': RULES,
    'api/CLAUDE.md': RULES,
    '.claude/rules/always.md': '---\ntitle: a\n---\nBe brief.',
    '.claude/rules/api.md': '---\npaths: [api/**]\n---\nBe exact.',
    '.claude/rules/skipped.md': OTHER,
    '.claude/settings.json': '{ "claudeMdExcludes": ["**/skipped.md"] }',
  });
  expect(Object.fromEntries(sent.map(({ file, text }) => [file, text.trim()]))).toEqual({
    'CLAUDE.md': '@package.json',
    'package.json': '{}',
    '.claude/rules/always.md': 'Be brief.',
  });
  expect((await review('codex', { 'AGENTS.md': kibibytes(34) })).sent).toEqual([
    { file: 'AGENTS.md', text: kibibytes(32) },
  ]);
});
