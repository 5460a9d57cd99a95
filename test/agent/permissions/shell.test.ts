import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { shellQuote } from '../../../src/support/text/text.js';
import { verdictOn } from './fixtures.js';

const NO_TOUCH = { mode: 'bypass', deny: ['Bash(touch:*)'] } as const;

const SEEN = [
  'touch m',
  'ls; touch m',
  'ls && touch m',
  'ls || touch m',
  'ls | touch m',
  'ls & touch m',
  'ls\ntouch m',
  '(touch m)',
  '{ touch m; }',
  '! touch m',
  'time touch m',
  'coproc touch m',
  'f() { touch m; }; f',
  'for i in 1; do touch m; done',
  'while touch m; do break; done',
  'if true; then :; else touch m; fi',
  'case a in a) touch m;; esac',
  'echo $(touch m)',
  'echo "`touch m`"',
  'echo `echo \\`touch m\\``',
  'echo ${x:-$(touch m)}',
  'echo $((1 + $(touch m)))',
  '[[ -n $(touch m) ]]',
  'x=$(touch m)',
  'a=(1 $(touch m))',
  'cat <(touch m)',
  'ls > >(touch m)',
  'ls > "$(touch m)"',
  'cat <<E\n$(touch m)\nE',
  'cat <<< $(touch m)',
  'bash <<E\ntouch m\nE',
  "sh <<< 'touch m'",
  "bash -c 'touch m'",
  "bash -euo pipefail -c 'ls; touch m'",
  'sh -c "sh -c \'touch m\'"',
  'bash -c "touch $name"',
  'eval touch m',
  "trap 'touch m' EXIT",
  'A=1 touch m',
  '>/dev/null touch m',
  '/usr/bin/touch m',
  './touch m',
  '"touch" m',
  "t'ou'ch m",
  '\\touch m',
  'to\\\nuch m',
  "$'\\x74ouch' m",
  'env -i -u B A=1 touch m',
  'sudo -u me A=1 touch m',
  'timeout -s KILL 5 touch m',
  'nohup nice -n5 stdbuf -oL touch m',
  'command -- touch m',
  'exec touch m',
  'echo m | xargs -n 1 touch',
  'echo m | xargs -I{} touch {}',
  'find . -exec ls {} + -exec touch {} \\;',
  "find . -execdir sh -c 'touch m' \\;",
  "flock lock -c 'touch m'",
  "watch -n 1 'touch m'",
];

const HIDDEN = [
  '$cmd m',
  '"$(echo touch)" m',
  '{touch,m}',
  '/usr/bin/tou?h m',
  'tou${x}ch m',
  'echo "unclosed',
  'echo $(ls ;; x)',
  'echo touch m | bash',
  'bash <(echo touch m)',
  'source /dev/stdin <<< "touch m"',
  'bash <<E\n$code\nE',
  'eval "$code"',
  'bash -c "$code"',
  "env -S 'touch m'",
  'timeout $rest',
  'timeout $time ls',
  'echo touch m | xargs env',
  'echo touch | xargs -I% % m',
  'echo touch m | xargs -I% sh -c %',
  'find . $rest',
  'find . "$option" touch m \\;',
  'alias ls=touch',
  'hash -p /usr/bin/touch ls; ls m',
  "x='a[$(touch m)]'; echo $((x))",
  "x='$(touch m)'; echo ${x@P}",
  "printf -v 'a[$(touch m)]' 1",
  "[ -v 'a[$(touch m)]' ]",
  "BASH_ENV='$(touch m)' bash -c ls",
  `${'env '.repeat(50)}ls`,
  `${'( '.repeat(5000)}ls${' )'.repeat(5000)}`,
];

describe('a command that a rule denies', () => {
  it.each(SEEN)('is found in %j', async (command) => {
    expect(await verdictOn(command, NO_TOUCH)).toBe('deny');
    expect(await verdictOn(command, { allow: ['Bash(ls:*)', 'Bash(echo:*)'] })).toBe('ask');
  });

  it.each(HIDDEN.map((command) => [command.slice(0, 60), command]))('may be hidden in %j', async (_, command) => {
    expect(await verdictOn(command, NO_TOUCH)).toBe('ask');
    expect(await verdictOn(command, { allow: ['Bash(*)', 'Bash'] })).toBe('ask');
    expect(await verdictOn(command, { mode: 'plan' })).toBe('deny');
    expect(await verdictOn(command, { mode: 'bypass' })).toBe('allow');
  });

  it.each([
    'echo touch m',
    "echo '$(touch m)'",
    "cat <<'E'\n$(touch m)\nE",
    'ls # ; touch m',
    'touchy m',
    'command -v touch',
    'for f in *.ts; do wc -l "$f"; done',
    'i=0; echo $((i + 1))',
    'find "$dir" -name "*.ts" -exec wc {} \\;',
    'bash build.sh',
  ])('is not imagined in %j', async (command) => {
    expect(await verdictOn(command, NO_TOUCH)).toBe('allow');
  });

  it.each([
    ['git push', 'deny'],
    ['git -C app -c a=b --no-pager push origin', 'deny'],
    ['git push $remote', 'deny'],
    ['git $verb', 'ask'],
    ['git pu${rest}', 'ask'],
    ['echo push | xargs git', 'ask'],
    ['git log $range', 'allow'],
    ['git pushy', 'allow'],
  ])('with arguments: %j gets %s', async (command, verdict) => {
    expect(await verdictOn(command, { mode: 'bypass', deny: ['Bash(git push:*)'] })).toBe(verdict);
  });
});

describe('in default mode', () => {
  const allow = ['Bash(npm test:*)', 'Bash(make)', 'Bash(cargo *)', 'Bash(git commit -m "wip")', 'Edit(out/**)'];

  it.each([
    'npm test',
    'CI=1 timeout 60 npm test -- "$name" 2>&1 | tail -5',
    '/usr/bin/make && cargo build > out/log',
    "git commit -m 'wip'",
    'cd src && git status && git diff HEAD~1 | head',
    "sed -n '1,20p' a.ts; find . -name '*.ts' | xargs grep -n x 2>/dev/null",
    'wc -l < a.ts',
    "bash -c 'ls; make'",
    '[ -f a ] && printf "%s\\n" "$a"',
  ])('%j runs', async (command) => {
    expect(await verdictOn(command, { allow })).toBe('allow');
  });

  it.each([
    'npm testing',
    'make install',
    './make',
    './ls',
    '"npm test"',
    'sudo make',
    'npm test > log',
    'npm test > out/../log',
    'npm test > "$file"',
    'ls >& log',
    '{ ls; } >> log',
    'cd /etc; ls > out/log',
    'cd "$dir"; ls > out/log',
    'while :; do ls > out/log; cd out; done',
    'cat < /etc/passwd',
    'PATH=. ls',
    'export "PATH=."; ls',
    'for PATH in .; do ls; done',
    'env LD_PRELOAD=./a.so ls',
    'GIT_EXTERNAL_DIFF=./a git diff',
    'git -c core.pager=./a log',
    'git diff --output=a',
    'git diff "$option"',
    'git branch new',
    'find . -delete',
    'sort -uo a a',
    'uniq a b',
    'sed -n 1p -i a',
    "sed -n '1w b' a",
    'rg --pre ./a x',
    'echo $((x))',
  ])('%j asks', async (command) => {
    expect(await verdictOn(command, { allow })).toBe('ask');
  });
});

describe('file rules', () => {
  it.each([
    ['cat .env', 'deny'],
    ['head -1 < sub/../.env', 'deny'],
    ['cd secrets && grep x key', 'deny'],
    ['cat ~/.ssh/id', 'deny'],
    ["cat '~/.ssh/id'", 'allow'],
    ['echo 1 >> a.lock', 'deny'],
    ['echo 1 | tee deep/a.lock', 'deny'],
    ['cat a.lock', 'allow'],
    ['echo 1 > "$file"', 'ask'],
    ['eval "$code"', 'ask'],
  ])('%j gets %s', async (command, verdict) => {
    const deny = ['Read(.env)', 'Read(./secrets)', 'Read(~/.ssh/**)', 'Edit(*.lock)'];
    expect(await verdictOn(command, { mode: 'bypass', deny })).toBe(verdict);
  });
});

describe('the options of ctx.exec', () => {
  it.each([
    ['bash -c "$JOB"', { JOB: 'ls' }, 'allow'],
    ['bash -c "$JOB"', { JOB: 'ls; touch m' }, 'deny'],
    ['$JOB', { JOB: 'touch m' }, 'ask'],
    ['JOB=touch; $JOB m', { JOB: 'ls' }, 'ask'],
    ['$A JOB <<< touch; $JOB m', { A: 'read', JOB: 'ls' }, 'ask'],
    ['ls', { BASH_ENV: 'a.sh' }, 'ask'],
    ['ls', { PATH: '.' }, 'ask'],
    ['log=$(mktemp); ls >"$log"', {}, 'allow'],
    ['log=$(mktemp); log=a; ls >"$log"', {}, 'ask'],
    ['log=$(mktemp); export log=a; ls >"$log"', {}, 'ask'],
  ])('%j with %j gets %s', async (command, env, verdict) => {
    expect(await verdictOn(command, { deny: NO_TOUCH.deny }, { env })).toBe(verdict);
  });

  it('reads paths from cwd', async () => {
    expect(await verdictOn('ls > a', { mode: 'accept-edits' }, { cwd: 'src' })).toBe('allow');
    expect(await verdictOn('ls > a', { mode: 'accept-edits' }, { cwd: '..' })).toBe('ask');
  });
});

describe('any nesting', () => {
  const layers: ((inner: string) => string)[] = [
    (inner) => `ls; ${inner}`,
    (inner) => `true && { ${inner}\n}`,
    (inner) => `echo a | ( ${inner}\n)`,
    (inner) => `echo "$( ${inner}\n)"`,
    (inner) => `x=$( ${inner}\n)`,
    (inner) => `cat <( ${inner}\n)`,
    (inner) => `for i in 1; do ${inner}\ndone`,
    (inner) => `if ${inner}\nthen :; fi`,
    (inner) => `case a in a) ${inner}\n;; esac`,
    (inner) => `eval ${shellQuote(inner)}`,
    (inner) => `A=1 env B=2 nice bash -c ${shellQuote(inner)}`,
    (inner) => `echo a | xargs bash -c ${shellQuote(inner)}`,
    (inner) => `find . -maxdepth 0 -exec bash -c ${shellQuote(inner)} \\;`,
    (inner) => `bash <<< ${shellQuote(inner)}`,
  ];
  const nesting = fc.array(fc.constantFrom(...layers), { maxLength: 4 });
  const nest = (core: string, chosen: typeof layers) => chosen.reduce((inner, layer) => layer(inner), core);

  it('is denied exactly when bash really runs the denied command', async () => {
    const folder = mkdtempSync(path.join(tmpdir(), 'ahe-rules-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const marker = path.join(folder, 'marker');
    const core = fc.constantFrom('touch marker', "'tou'ch marker", 'A=1 \\touch marker', 'echo touch marker', 'ls');
    const property = fc.asyncProperty(core, nesting, async (inner, chosen) => {
      const command = nest(inner, chosen);
      rmSync(marker, { force: true });
      spawnSync('bash', ['--norc', '-c', command], { cwd: folder, env: { PATH: process.env.PATH } });
      const didTouch = existsSync(marker);
      expect(await verdictOn(command, NO_TOUCH)).toBe(didTouch ? 'deny' : 'allow');
      expect(await verdictOn(command, {})).toBe(didTouch ? 'ask' : 'allow');
    });
    await fc.assert(property, { seed: 7, numRuns: 80 });
  });

  it('of noise gets an answer, and never excuses a denied first line', async () => {
    const noise = fc.string({ unit: fc.constantFrom(...'a $(){}[]`\'"\\<>|&;=#\n!*'), maxLength: 30 });
    const property = fc.asyncProperty(noise, async (text) => {
      expect(await verdictOn(`touch m\n${text}`, NO_TOUCH)).toBe('deny');
    });
    await fc.assert(property, { seed: 7, numRuns: 1000 });
  });
});
