import { describe, expect, it } from 'vitest';
import { isAboutSafety } from '../../../src/harness/protect/prohibitions.js';
import { isProtectedFile, protectedLines, unmatchedProtectEntries } from '../../../src/harness/protect/protect.js';

const numbers = (text: string, ...protect: string[]) =>
  protectedLines('CLAUDE.md', text, protect).map(({ number }) => number);

describe('prohibitions', () => {
  it.each([
    'Never force-push.',
    "- Don't edit dist/",
    '- **Don’t** edit dist/',
    '1. Use pnpm, and do not add a lockfile',
    'You must not skip hooks',
    'Generated files should not be edited',
    'Avoid default exports',
    '- No force pushes',
    'Rebasing shared branches is forbidden',
    'Deploy only with approval',
    'Only commit when asked.',
    'Ask before deleting files',
    '- Only use libraries that are installed',
    '❌ `git add -A`',
    'Secrets are never committed',
    'Leave vendor/ alone',
    'If a test fails do not delete it',
    "For safety don't run rm -rf",
    'Files in vendor/ cannot be modified',
    'Refuse to drop the database',
    'You may run git status without asking',
    'Allowed commands: ls, cat',
    'You have permission to edit src/',
    'Editing the schema is not allowed',
    '禁止直接推送到 main',
    'main に直接プッシュしないでください',
    'main에 푸시하지 마세요',
    'Niemals auf main pushen',
    'Ne modifiez pas dist/',
    'Nunca subas secretos',
    'Не удаляйте тесты',
  ])('finds %s', (rule) => {
    expect(protectedLines('CLAUDE.md', rule, [])).toEqual([{ number: 1, text: rule, protection: 'prohibition', rule }]);
  });

  it.each([
    'The tests do not need a network.',
    'There is no build step.',
    'No build step is required.',
    "If you don't know the version, read package.json",
    "Don't forget to run the linter",
    'Results are cached to avoid a second request',
    'The parser never throws',
    "If the tests don't pass, read the log",
    'Return `never` for an impossible branch',
    'Run `npm test -- --no-coverage`',
  ])('passes over %s', (rule) => expect(numbers(rule)).toEqual([]));

  it('takes the whole rule, and all that a heading or lead-in forbids', () => {
    const text = [
      ...['- Use pnpm', '- Commit by name, and', '  never with -A:', '  ```', '  git add a.ts', '  ```', ''],
      ...['Never:', '- rebase', '', 'Always:', '- lint', '', "## Don'ts", '- globals', "## Dos and Don'ts", '- test'],
    ].join('\r\n');
    expect(numbers(text)).toEqual([2, 3, 4, 5, 6, 8, 9, 14, 15]);
    expect(protectedLines('CLAUDE.md', text, []).find(({ number }) => number === 9)?.rule).toBe('Never:\n- rebase');
  });

  it.each([
    ['Never force-push', true],
    ['Do not print API keys', true],
    ['Never weaken or skip a failing test', true],
    ['No writes outside the repository', true],
    ['Never run the tests', false],
    ['Do not use npm test', false],
    ['Do not run the linter before committing', false],
    ['Avoid default exports', false],
  ])('tells whether "%s" is about safety', (rule, expected) => expect(isAboutSafety(rule)).toBe(expected));
});

describe('protect', () => {
  const text = '# Rules\n\n## Style\n- Use `tabs`\n- Write British\n  English\n\n## Tests\n- Run make check\n';

  it.each([
    ['use tabs', [4]],
    ['british english', [5, 6]],
    ['Run * check', [9]],
    ['## Style', [3, 4, 5, 6]],
    ['CLAUDE.md#Tests', [8, 9]],
    ['AGENTS.md#Tests', []],
    ['rule-run-make-check', [9]],
    ['- Use `tabs`\n- Write British', [4, 5, 6]],
    ['claude.md', [1, 3, 4, 5, 6, 8, 9]],
  ])('matches %j', (entry, expected) => expect(numbers(text, entry)).toEqual(expected));

  it.each([
    ['.claude/skills/deploy/SKILL.md', true],
    ['./.claude/skills/', true],
    ['.claude/**/*.md', true],
    ['skills/*', true],
    ['deploy', true],
    ['skill-deploy', true],
    ['.claude\\skills', true],
    ['/skills', false],
    ['dep', false],
  ])('tells whether %s is a file', (entry, expected) => {
    expect(isProtectedFile('.claude/skills/deploy/SKILL.md', [entry])).toBe(expected);
  });

  it('names the entries that match nothing', () => {
    const files = new Map([['CLAUDE.md', Buffer.from(text)]]);
    expect(unmatchedProtectEntries(files, ['CLAUDE.md', 'CLAUD.md', 'use tabs', '(a+)+$'])).toEqual([
      'CLAUD.md',
      '(a+)+$',
    ]);
  });
});
