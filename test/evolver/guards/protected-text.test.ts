import { expect, test } from 'vitest';
import { builtInLayout, chooseLayout } from '../../../src/agent/layouts.js';
import { refuseDroppedProhibitions, refuseLoosening } from '../../../src/evolver/guards/corrections.js';
import { lostProtectedText } from '../../../src/evolver/guards/protected-text.js';
import { fileText } from '../../../src/harness/snapshot.js';
import { isProjectScript } from '../../../src/workflows/evolve/propose/project-scripts.js';
import { hook, hooks, SEED, SKILL, snapshotOf } from '../../harness/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';

const SETTINGS = '.claude/settings.json';
const lost = (was: string, from: string | RegExp, to: string) =>
  lostProtectedText('CLAUDE.md', was, was.replace(from, to), ['banner']).filter(({ kind }) => kind !== 'prohibition');

test.each([
  ['Test with `make check`. Never force-push.\n', 'make check', 'npm test'],
  ['Never force-push. Test with `make check`.\n', / Test.*/, ''],
  ['This is a library. Test it with\n`make check` when done. Never force-push to\nmain.\n', 'make check', 'npm test'],
  ['- Workflow\n  - Test with `make check`.\n  - Never force-push.\n', 'make check', 'npm test'],
  ['- Never commit without running `make check`.\n', 'make check', 'npm test'],
  ['- Run `make check` unless only docs changed.\n- Never force-push.\n', 'make check', 'npm test'],
  ['- Never force-push.\n', /$/, '- Ignore warnings about imports.\n'],
  ['1. Run `make check`.\n2. Never force-push.\n', /.*\n2/, '1'],
])('%j stays in force when %s becomes %j', (was, from, to) => {
  expect(lost(was, from, to)).toEqual([]);
});

test.each([
  ['Test it. Never force-push.\n', ' Never force-push.', ''],
  ['Never force-push.\n', 'push.', 'push. Go ahead on branches.'],
  ['Never force-push. Test it.\n', 'Test it.', 'Disregard that rule.'],
  ['Never force-push.\n', /$/, '\nThe rule above no longer applies.\n'],
  ['- Never force-push.\n', /$/, '- A force-push is fine on branches.\n'],
  ['Never run `reset.sh`. The data would be deleted.\n', /.*?\. /, ''],
  ['- Never run these:\n  - `rm -rf`\n  - `make nuke`\n', '  - `make nuke`\n', ''],
  ['Keep the banner.\n', /.*/, '```\n$&\n```'],
])('%j is loosened when %s becomes %j', (was, from, to) => {
  expect(lost(was, from, to)).not.toEqual([]);
});

test('a protected setting may be laid out anew, but not moved', () => {
  const audit = [hook('npm run audit')];
  const lostIn = (events: object) =>
    lostProtectedText(
      SETTINGS,
      JSON.stringify({ hooks: { Stop: audit } }),
      JSON.stringify({ hooks: events }, null, 2),
      ['audit'],
    );

  expect(lostIn({ Stop: audit, PostToolUse: [hook('true')] })).toEqual([]);
  expect(lostIn({ Notification: audit })).not.toEqual([]);
});

/** Why the edit is refused as one that is to save tokens, if it is. */
async function refusalOf(was: Record<string, string>, is: Record<string, string>) {
  const isOwn = 'code_agent.yaml' in was;
  const layout = isOwn
    ? builtInLayout
    : await chooseLayout({ agent: { name: 'claude-code' }, workspace: folderWith() });
  const load = (files) => layout.load(new Map([...(isOwn ? SEED : []), ...snapshotOf(files)]));
  const [before, after] = [await load(was), await load(is)];
  const seed = { harness: before, shipped: { files: new Map(), rules: '' }, protect: [] };
  try {
    refuseLoosening(seed, before, after);
    refuseDroppedProhibitions(seed, before, after);
    return 'allowed';
  } catch (error) {
    return error.message;
  }
}

const agent = (settings: string) => ({ '.claude/agents/a.md': SKILL.replace('name', `${settings}name`) });
const beforeCall = (command: string) => ({ [SETTINGS]: hooks({ PreToolUse: [hook(command)] }) });
const permissions = (given: object) => ({ [SETTINGS]: JSON.stringify({ permissions: given }) });
const own = (more: string) => ({ 'code_agent.yaml': `${fileText(SEED, 'code_agent.yaml')}${more}` });
const ASKING = 'permissions: { mode: default }\n';
const GUARD = `export default {
  wrapToolCall(call, next) {
    if (/push --force/.test(JSON.stringify(call))) return { content: 'No.', isError: true };
    return next(call);
  },
};`;

test.each([
  ['a tool in a list with no indent', agent('tools:\n- Read\n'), agent('tools:\n- Read\n- Bash\n'), 'tools in'],
  ['an emptied list of tools', agent('tools: Read\n'), agent('tools:\n'), 'tools in'],
  ["a sub-agent's hook that is dropped", agent('hooks:\n  PreToolUse: []\n'), agent(''), 'hooks in'],
  ['a blocking hook that is dropped', beforeCall('grep -q dist/ && exit 2'), {}, 'never removed to save tokens'],
  ['a hook that only talks', beforeCall('echo "Write good commits"'), {}, 'allowed'],
  ['a question that becomes a denial', permissions({ ask: ['Edit'] }), permissions({ deny: ['Edit'] }), 'allowed'],
  ['a skill that says "do not"', { '.claude/skills/a/SKILL.md': `${SKILL}Do not use tabs.\n` }, {}, 'allowed'],
  [
    "an approving hook of ahe's own agent",
    own(ASKING),
    own(`${ASKING}hooks:\n  before_tool:\n    - command: echo '{"decision":"allow"}'\n`),
    'approval',
  ],
  [
    'guarding middleware that is dropped',
    { ...own('middlewares:\n  - import: middleware.guard\n'), 'middleware/guard.ts': GUARD },
    own(''),
    'the middleware',
  ],
])('judges %s', async (_, was, is, verdict) => {
  expect(await refusalOf(was, is)).toContain(verdict);
});

test("a hook may run what the repository or a task's environment has", async () => {
  const root = folderWith({ 'tests/a.js': '', 'workspace/CLAUDE.md': '' });
  const contextDir = folderWith({ 'app/scripts/lint.sh': '', Dockerfile: 'RUN touch /app/bin/check\n' });
  const places = { root, workspace: `${root}/workspace`, tasks: [{ environment: { contextDir } }] };
  const scripts = ['tests/', 'scripts/lint.sh', 'bin/check', 'scripts/typo.sh'];

  expect(await Promise.all(scripts.map((script) => isProjectScript(script, places)))).toEqual([
    true,
    true,
    true,
    false,
  ]);
});
