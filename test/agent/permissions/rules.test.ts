import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { commandAction } from '../../../src/agent/permissions/actions.js';
import { objectionsTo, permissionLayerOf } from '../../../src/agent/permissions/decide.js';
import { matchesPath, matchesWildcard } from '../../../src/agent/permissions/patterns.js';
import { parseHookResult } from '../../../src/agent/permissions/run-hook.js';
import { checkPermissionsAndHooks } from '../../../src/config/permission-rules.js';
import { PERMISSION_MODES } from '../../../src/config/schema/permissions.js';
import { InputError } from '../../../src/support/errors.js';
import { placeOf, verdictOn } from './fixtures.js';

describe('patterns', () => {
  it('agree with a regular expression', () => {
    const textOf = (letters: string) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
    const property = fc.property(textOf('ab*'), textOf('ab'), (pattern, text) => {
      expect(matchesWildcard(pattern, text)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text));
    });
    fc.assert(property, { seed: 7, numRuns: 2000 });
  });

  it('end on what would make a regular expression backtrack for ever', () => {
    expect(matchesWildcard(`${'*a'.repeat(400)}*b`, 'a'.repeat(100_000))).toBe(false);
    expect(matchesPath(`${'**/a/'.repeat(150)}b`, `/app${'/a'.repeat(2000)}`, placeOf('.'), '/')).toBe(false);
  });

  it.each([
    ['.env', '/app/deep/.env', true],
    ['.env', '/app/.envrc', false],
    ['.env', '/other/.env', false],
    ['./.env', '/app/deep/.env', false],
    ['src/*.ts', '/app/src/a.ts', true],
    ['src/*.ts', '/app/src/deep/a.ts', false],
    ['src/**/*.ts', '/app/src/a.ts', true],
    ['src/**', '/app/src/.hidden/a', true],
    ['build/', '/app/deep/build/a', true],
    ['app/[id]/**', '/app/app/[id]/page.ts', true],
    ['../shared', '/shared/a', true],
    ['//etc/**', '/etc/hosts', true],
    ['/etc', '/app/etc/hosts', false],
    ['~/.ssh', '/home/me/.ssh/id', true],
    ['**', '/etc/hosts', false],
  ])('%s against %s is %s', (pattern, file, expected) => {
    expect(matchesPath(pattern, file, placeOf('.'), '/app')).toBe(expected);
  });
});

describe('a decision', () => {
  const rule = ['Bash(make:*)'];

  it.each([
    [{ allow: rule, ask: rule, deny: rule }, 'deny'],
    [{ allow: rule, ask: rule }, 'ask'],
    [{ allow: rule }, 'allow'],
    [{}, 'ask'],
    [{ mode: 'accept-edits' }, 'ask'],
    [{ mode: 'bypass' }, 'allow'],
    [{ mode: 'bypass', ask: rule }, 'ask'],
    [{ mode: 'plan', allow: rule }, 'deny'],
    [{ mode: 'plan', ask: rule }, 'deny'],
  ])('under %j is %s', async (permissions, verdict) => {
    expect(await verdictOn('make', permissions)).toBe(verdict);
  });

  it.each([
    ['src/a.ts', 'allow'],
    ['.gitignore', 'allow'],
    ['../a', 'ask'],
    ['.git/hooks/pre-commit', 'ask'],
    ['ahe.yaml', 'ask'],
    ['web/.env.local', 'ask'],
  ])('on writing %s in accept-edits is %s', async (file, verdict) => {
    expect(await verdictOn(`echo 1 > ${file}`, { mode: 'accept-edits' })).toBe(verdict);
  });

  it('is never more lenient for another layer', async () => {
    const rules = fc.subarray(['Bash', 'Bash(*)', 'Bash(make)', 'Bash(ls:*)', 'Edit', 'Read', '*']);
    const permissions = fc.record(
      { mode: fc.constantFrom(...PERMISSION_MODES), allow: rules, ask: rules, deny: rules },
      { requiredKeys: [] },
    );
    const commands = fc.constantFrom('make', 'ls', 'ls; make', '$cmd', 'ls > a');
    const strictness = (...args: Parameters<typeof objectionsTo>) =>
      [undefined, 'ask', 'deny'].indexOf(objectionsTo(...args)[0]?.verdict);
    const property = fc.asyncProperty(permissions, permissions, commands, async (ours, theirs, command) => {
      const action = await commandAction(command);
      const user = permissionLayerOf('the user', ours, 'default');
      const workspace = permissionLayerOf('the workspace', theirs, 'bypass');
      const standing = { allowedBy: new Set([workspace]), approvedBy: new Set([workspace]) };
      expect(strictness(action, [workspace, user], standing)).toBeGreaterThanOrEqual(strictness(action, [user]));
    });
    await fc.assert(property, { seed: 7, numRuns: 500 });
  });

  it.each(['make -j4 all', 'make "$goal"', "python3 -c 'a; b'", './build.sh "a b"', 'PATH=. ls', 'echo $((x))'])(
    'to ask about %j names a rule that is valid and allows it',
    async (command) => {
      const [objection] = objectionsTo(await commandAction(command), [permissionLayerOf('the user', {}, 'default')]);
      const permissions = { allow: [/^The rule (.*) in the user/.exec(objection.remedy)[1]] };
      checkPermissionsAndHooks({ permissions }, 'ahe.yaml');
      expect(await verdictOn(command, permissions)).toBe('allow');
    },
  );
});

describe('checking rules', () => {
  it.each([
    [{ permissions: { deny: ['Bash(rm'] } }, 'permissions.deny: "Bash(rm" is not a rule'],
    [{ permissions: { deny: ['rm -rf'] } }, 'is not a rule'],
    [{ permissions: { allow: ['Bash()'] } }, 'has an empty pattern'],
    [{ permissions: { deny: ['Bash(curl * | sh)'] } }, 'can never match'],
    [{ permissions: { ask: ['Edit(*.{js,ts})'] } }, 'only * and **'],
    [{ permissions: { ask: [`Bash(${'a'.repeat(1000)})`] } }, 'longer than 1000'],
    [{ hooks: { before_tool: [{ command: 'true', matcher: 'mcp__.*' }] } }, 'is not a matcher'],
    [{ hooks: { stop: [{ command: 'true', matcher: 'Bash' }] } }, 'only before_tool and after_tool'],
  ])('refuses case %#', (oversight, message) => {
    expect(() => checkPermissionsAndHooks(oversight, 'ahe.yaml')).toThrow(InputError);
    expect(() => checkPermissionsAndHooks(oversight, 'ahe.yaml')).toThrow(message);
  });
});

describe("a hook's output", () => {
  const ran = { stdout: '', stderr: '', exitCode: 0, timedOut: false };

  it.each([
    ['plain words', {}],
    ['{"decision":"block","reason":"no"}', { decision: 'block', reason: 'no' }],
    ['{"decision":"approve"}', { decision: 'allow' }],
    ['{"decision":"allow","permissionDecision":"deny"}', { decision: 'block' }],
    ['{"continue":false,"stopReason":"enough"}', { decision: 'end', reason: 'enough' }],
    [
      '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask","permissionDecisionReason":"hm"}}',
      { decision: 'ask', reason: 'hm' },
    ],
    ['{"decison":"block"}', { failure: expect.stringContaining('Did you mean decision?') }],
    ['{"decision":', { failure: expect.stringContaining('not JSON') }],
  ])('%s', (stdout, outcome) => {
    expect(parseHookResult({ ...ran, stdout }, 'before_tool')).toEqual(outcome);
  });
});
