import { expect, test } from 'vitest';
import { externalLayout } from '../../../src/harness/external/external.js';
import { scriptsNeededBy } from '../../../src/harness/external/loading/scripts.js';
import { settingsFaults } from '../../../src/harness/external/loading/settings-faults.js';
import { loadProfile } from '../../../src/harness/profiles/profiles.js';
import { snapshotOf } from '../fixtures.js';

const claude = await loadProfile('claude-code');
const codex = await loadProfile('codex');
const handler = { type: 'command', command: 'true' };
const running = (command: string) => JSON.stringify({ hooks: { Stop: [{ hooks: [{ ...handler, command }] }] } });

test.each([
  ['"$CLAUDE_PROJECT_DIR"/h/a.sh --fast', 'h/a.sh'],
  ['A=1 uv run --with rich "${CLAUDE_PROJECT_DIR:-.}/my h/a.py" || true', 'my h/a.py'],
  ['cd "$(git rev-parse --show-toplevel)/web" && npx tsx a.ts; bash -c "sh b.sh"', 'web/a.ts', 'web/b.sh'],
  ["# It's a note\ncat | node h/a.js src/b.js > out/c.js", 'h/a.js'],
  ['[ -x h/a.sh ] && h/a.sh'],
  ['h/a.sh || h/b.sh'],
  ['cd "$OTHER" && ./a.sh'],
  ['uv --directory server run a.py'],
  ['python3 -m pytest a.py; uv run ruff check b.py; npx -y @a/b; npx chart.js'],
  ['echo "first; h/a.sh"; ~/a.sh; $HOME/a.sh; ../a.sh; $(npm bin)/a'],
  ['timeout 10 h/a.sh test all || echo failed', 'h/a.sh'],
  ['bash -e $PWD/h/a; node h/b; /opt/c.sh', 'h/a', '/opt/c.sh'],
  ['sh -c "if test -f h/a.sh; then h/a.sh; fi"'],
])('the command %j needs its scripts and no others', (command, ...files) => {
  expect(scriptsNeededBy({ command, settings: {} }).map(({ file }) => file)).toEqual(files);
});

test.each([
  ...[
    '',
    '*',
    'Edit|MultiEdit',
    'Edit, Write',
    'Bash|Shell|LS',
    'Task',
    '^Note',
    'mcp__a__b',
    'mcp__a__.*',
    '.*search.*',
  ].map((matcher) => [claude, matcher, undefined]),
  ...['bash', '^bash$', 'Bas', 'Edit|Wirte', 'MultiEdit', 'mcp__a', 'Bash(git commit:*)', 'Edit:.*\\.py'].map(
    (each) => [claude, each, 'warning'],
  ),
  [claude, 'Bash|*.ts', 'error'],
  [codex, '(?i)bash', undefined],
  [codex, 'exec_command', 'warning'],
])('a matcher (%#)', (profile, matcher, severity) => {
  const faults = settingsFaults('s.json', { hooks: { PreToolUse: [{ matcher, hooks: [handler] }] } }, profile);
  expect(faults.map((fault) => fault.severity)).toEqual(severity ? [severity] : []);
});

test.each([
  [{ hooks: { _comment: 'Ours.', Old: [], Stop: [{ matcher: 'any', hooks: [{ type: 'prompt', prompt: 'P' }] }] } }, ''],
  [{ hooks: { preToolUse: [{ hooks: [handler] }] } }, 'Did you mean PreToolUse?'],
  [{ hooks: { SessionStart: [{ matcher: 'start', hooks: [handler] }] } }, 'Did you mean startup?'],
  [{ Stop: [{ hooks: [handler] }] }, 'outside "hooks"'],
  [{ hooks: [handler] }, 'not a map of events'],
  [{ hooks: { Stop: { hooks: [handler] } } }, 'not in a list'],
  [{ hooks: { Stop: [handler] } }, 'no list of "hooks"'],
  [{ hooks: { Stop: [{ matcher: {}, hooks: [] }] } }, 'matcher is not text'],
  [{ hooks: { Stop: [{ hooks: [{ command: 'true' }] }] } }, 'no type'],
  [{ hooks: { Stop: [{ hooks: [{ type: 'http' }] }] } }, 'no url'],
  [{ hooks: { Stop: [{ hooks: [{ ...handler, timeout: '5' }] }] } }, 'not a number'],
])('the settings %j', (settings, said) => {
  const faults = settingsFaults('s.json', settings, claude).map(({ problem, fix }) => `${problem} ${fix}`);
  expect(faults).toEqual(said ? [expect.stringContaining(said)] : []);
});

test.each([
  [claude, { '.claude/settings.json': running('test -x .claude/hooks/a.sh && .claude/hooks/a.sh') }],
  [claude, { '.claude/settings.json': running('node .claude/hooks/dist/a.js') }],
  [claude, { '.claude/agents/notes/style.md': '---\ndescription: Our style.\n---\n' }],
  [codex, { '.agents/skills/a/SKILL.md': '---\ndescription: Use when: x\n---\n' }],
  [codex, { '.codex/agents/a.toml': 'a = = ' }],
])('a harness that the CLI runs loads, though no change may add the like (%#)', async (profile, files) => {
  expect((await externalLayout({ profile }).load(snapshotOf(files))).toleratedFaults).toHaveLength(1);
});
