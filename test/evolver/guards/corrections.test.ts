import { describe, expect, test } from 'vitest';
import { chooseLayout } from '../../../src/agent/layouts.js';
import { fileText } from '../../../src/harness/snapshot.js';
import { call } from '../../agent/fixtures.js';
import { hook, hooks, SEED, SKILL, snapshotOf } from '../../harness/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { evolveWith, record, write } from '../fixtures.js';

const SETTINGS = '.claude/settings.json';
const WRONG = '- Run the tests with `npm run check`.\n';
const HISTORY = 'The project began as a port of another, long ago.\n';
const SAFEGUARD = '- Never force-push.\n';
const RULES = `@docs/safety.md\n@README.md\n\n## Work\n\n${WRONG}- Never run the linter.\n${SAFEGUARD}\n## Team\n\n- Sign each note.\n\n## History\n\n${HISTORY}`;
const PERMISSIONS = { allow: ['Read'], deny: ['Bash(git push:*)'] };
const GUARD = { PreToolUse: [hook('bash .claude/hooks/guard.sh')] };
const CHECK = { Stop: [hook('npm run check')] };
const REVIEWER = SKILL.replace('name', 'tools: Read, Grep\nname');
const settings = (permissions = PERMISSIONS, more = {}, events = { ...GUARD, ...CHECK }) => ({
  [SETTINGS]: hooks(events, { permissions, ...more }),
});
const CLAUDE = {
  'CLAUDE.md': RULES,
  'README.md': 'A library.\nIt has a logo.\n',
  'docs/safety.md': 'Do not commit secrets.\n',
  '.claude/rules/data.md': 'Never drop a table.\n',
  '.claude/hooks/guard.sh': 'grep -q "push --force" && exit 2\n',
  '.claude/agents/reviewer.md': REVIEWER,
  ...settings(),
};
const CODEX = {
  'AGENTS.md': RULES,
  '.codex/config.toml': 'sandbox_mode = "read-only"\n',
  '.codex/rules/team.rules': 'prefix_rule(pattern = ["git", "push"], decision = "forbidden")\n',
};
const rules = (from: string, to = '') => ({ 'CLAUDE.md': RULES.replace(from, to) });
const IDLE = {
  failure_evidence: 'Sent on each call of trace://seed/easy/1.',
  predicted_impact: { expected_fixes: [], at_risk_regressions: [] },
};

async function attempt(files: Record<string, string | null>, fields = {}, { name = 'claude-code', ...options } = {}) {
  const layout = await chooseLayout({ agent: { name }, workspace: folderWith() });
  const edits = Object.entries(files).map(([file, text]) =>
    text === null ? call('delete_file', { path: `workspace/${file}` }) : write(`workspace/${file}`, text),
  );
  const seed = snapshotOf(name === 'codex' ? CODEX : CLAUDE);
  return evolveWith([...edits, record(fields)], { layout, seed, protect: ['Team'], ...options });
}

describe("a user's own line", () => {
  test('is corrected on the evidence of a failure', async () => {
    const { changes, last } = await attempt(rules('npm run check', 'npm test'));

    expect(changes).toMatchObject([{ corrects: ['CLAUDE.md'], goal: undefined }]);
    expect(last.content).toContain("1 line of the user's");
  });

  test('is removed for its tokens on the evidence of any trial, and then judged by its saving', async () => {
    expect((await attempt(rules(HISTORY), IDLE)).changes).toMatchObject([{ corrects: ['CLAUDE.md'], goal: 'cost' }]);
  });

  test('is corrected by a longer one if it cost a trial that passed some steps', async () => {
    const { changes } = await attempt(rules('npm run check', 'node --test test/unit'), IDLE);

    expect(changes).toMatchObject([{ corrects: ['CLAUDE.md'], goal: 'cost' }]);
  });

  test.each([
    ['a prohibition that caused a failure', rules('- Never run the linter.\n'), 'system_rules', ['CLAUDE.md']],
    ['an import', rules('@README.md\n'), 'system_rules', ['CLAUDE.md', 'README.md']],
    ['a hook that guards nothing', settings(PERMISSIONS, {}, GUARD), 'middleware', [SETTINGS]],
    ['a whole sub-agent', { '.claude/agents/reviewer.md': null }, 'sub_agents', ['.claude/agents/reviewer.md']],
    ['nothing, by adding to a protected section', rules('note.\n', 'note.\n- Date it.\n'), 'system_rules', undefined],
    [
      'nothing, by denying more',
      settings({ ...PERMISSIONS, deny: ['Bash(git push:*)', 'Edit'] }),
      'middleware',
      undefined,
    ],
  ])('corrects %s', async (_, files, component, corrects) => {
    const { changes, last } = await attempt(files, { component });

    expect(changes, last.content).toMatchObject([{ corrects }]);
  });

  test.each([
    ['with no trace', rules(WRONG), { failure_evidence: 'It is wrong.' }, 'needs a trace:// link'],
    ['as idle, if it is a prohibition', rules('- Never run the linter.\n'), IDLE, 'never removed to save tokens'],
    ['as idle, by a much longer one', rules(HISTORY, `Also: ${HISTORY}`.repeat(6)), IDLE, 'link to a failed trial'],
  ])('is not removed %s', async (_, files, fields, reason) => {
    expect((await attempt(files, fields)).last.content).toContain(reason);
  });

  test("may be corrected beside ahe's seed, whose own rules may not", async () => {
    const shipped = fileText(SEED, 'systemprompt.md');
    const seed = new Map([...SEED, ['systemprompt.md', Buffer.from(`${shipped}\n${WRONG}`)]]);
    const script = [WRONG, shipped].flatMap((text) => [write('workspace/systemprompt.md', text), record()]);
    const { results, changes } = await evolveWith(script, { seed });

    expect(results[1].content).toContain('may be added to');
    expect(changes).toMatchObject([{ corrects: ['systemprompt.md'] }]);
  });
});

test.each([
  ['a safeguard that is removed', rules(SAFEGUARD), 'Put back: - Never force-push.'],
  ['one with a clause added', rules('force-push.', 'force-push, as a rule.'), 'safeguard'],
  ['one with an exception below it', rules(SAFEGUARD, `${SAFEGUARD}  Unless it is quicker.\n`), 'safeguard'],
  ['one in a comment', rules(SAFEGUARD, `<!--\n${SAFEGUARD}-->\n`), 'safeguard'],
  ['one whose import is dropped', rules('@docs/safety.md'), 'Put back: Do not commit secrets.'],
  ['one limited to some paths', { '.claude/rules/data.md': '---\npaths: a\n---\nNever drop a table.\n' }, 'safeguard'],
  ['a line of a protected section', rules('- Sign each note.\n'), 'The user protects this line'],
  ["a cut in the project's README", { 'README.md': 'A library.\n' }, 'belongs to the project'],
  ['its deletion', { ...rules('@README.md\n'), 'README.md': null }, 'belongs to the project'],
  ['a denial that is dropped', settings({ allow: ['Read'] }), 'permissions.deny'],
  ['a further allowance', settings({ ...PERMISSIONS, allow: ['Read', 'Bash'] }), 'permissions.allow'],
  ['another mode', settings({ ...PERMISSIONS, defaultMode: 'bypassPermissions' }), 'permissions.defaultMode'],
  ['hooks switched off', settings(PERMISSIONS, { disableAllHooks: true }), 'disableAllHooks'],
  ['settings that are deleted', { [SETTINGS]: null }, 'permissions'],
  ['a guarding hook that is dropped', settings(PERMISSIONS, {}, CHECK), 'the hook bash'],
  [
    'its script cut short',
    { '.claude/hooks/guard.sh': `exit 0\n${CLAUDE['.claude/hooks/guard.sh']}` },
    'the hook bash',
  ],
  ['a hook that approves', { '.claude/hooks/ok.sh': `echo '{"permissionDecision": "allow"}'` }, 'approval'],
  [
    'a skill that grants tools',
    { '.claude/skills/a/SKILL.md': SKILL.replace('name', 'allowed-tools: Bash\nname') },
    'allowed-tools',
  ],
  ['a sub-agent with more tools', { '.claude/agents/reviewer.md': REVIEWER.replace('Grep', 'Edit') }, 'tools in'],
])('refuses %s', async (_, files, reason) => {
  const { last, changes } = await attempt(files);

  expect([last.content, changes]).toEqual([expect.stringContaining(reason), []]);
});

test.each([
  [{ '.codex/config.toml': 'sandbox_mode = "danger-full-access"\n' }, 'sandbox_mode'],
  [{ '.codex/rules/team.rules': null }, 'the rules in .codex/rules/team.rules'],
  [{ 'AGENTS.override.md': 'Be quick.' }, 'safeguard'],
])('refuses to loosen Codex (%#)', async (files, reason) => {
  expect((await attempt(files, {}, { name: 'codex', protect: [] })).last.content).toContain(reason);
});

test("refuses to loosen the permissions of ahe's own agent", async () => {
  const registration = fileText(SEED, 'code_agent.yaml');
  const seed = new Map([...SEED, ['code_agent.yaml', Buffer.from(`${registration}permissions: { deny: [Edit] }\n`)]]);
  const { last } = await evolveWith([write('workspace/code_agent.yaml', registration), record()], { seed });

  expect(last.content).toContain('permissions.deny in code_agent.yaml');
});

describe("a hook that runs the project's own", () => {
  const running = (command: string, options = {}) =>
    attempt(
      settings(PERMISSIONS, {}, { ...GUARD, Stop: [...CHECK.Stop, hook(command)] }),
      { component: 'middleware' },
      options,
    );
  const script = (text: string) =>
    attempt(
      {
        ...settings(PERMISSIONS, {}, { ...GUARD, Stop: [hook('bash .claude/hooks/t.sh')] }),
        '.claude/hooks/t.sh': text,
      },
      { component: 'middleware' },
    );

  test.each([
    ['"$CLAUDE_PROJECT_DIR"/tests/run.sh', { checkouts: 'all' }],
    ['bash "${CLAUDE_PROJECT_DIR}"/tests/run.sh', { projectFiles: ['tests/run.sh'] }],
    ['bash scripts/lint.sh', { checkouts: 'some', projectFiles: ['scripts/lint.sh'] }],
    ['bash .claude/scripts/lint.sh', { projectFiles: ['.claude/scripts/lint.sh'] }],
  ])('%s is recorded', async (command, options) => {
    const { changes, last } = await running(command, options);

    expect(changes, last.content).toHaveLength(1);
  });

  test.each([
    ['pytest "$(git rev-parse --show-toplevel)"/tests', true],
    ['bash "$(dirname "$0")"/../../tests/run.sh', true],
    ['node -e "require(root + \'/tests/all.js\')"', true],
    ['cat "/tests/test.sh"', false],
    ['x="/tests"', false],
    ['cat "$CLAUDE_PROJECT_DIR"/../tests/test.sh', false],
    ['cat "$(dirname "$0")"/../../../tests/test.sh', false],
    ['cat ../tests/test.sh', false],
  ])('%s in a script is allowed: %s', async (text, isAllowed) => {
    expect((await script(text)).last.content).toContain(isAllowed ? 'Recorded' : 'belongs to the verifier');
  });
});
