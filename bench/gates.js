// How quickly the commands that need no model start, and how audit scales. Run with `npm run bench:gates`.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';

const REPEATS = 15;
const root = path.join(import.meta.dirname, '..');
const cli = path.join(root, 'dist/cli/main.js');
const scratch = mkdtempSync(path.join(tmpdir(), 'ahe-bench-'));

/** The seed, and then Python tools, their descriptions, skills and memories in equal shares. */
function workspaceOf(files) {
  const dir = path.join(scratch, String(files));
  const write = (file, text) => {
    mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
    writeFileSync(path.join(dir, file), text);
  };
  cpSync(path.join(root, 'workspace/systemprompt.md'), path.join(dir, 'systemprompt.md'));
  const prose = 'Read the task again before you finish.\n'.repeat(20);
  for (let n = 0; n < files / 4; n += 1) {
    write(`tools/tool_${n}.py`, `def tool_${n}():\n    return ${n}\n`);
    write(
      `tool_descriptions/tool_${n}.tool.yaml`,
      `name: tool_${n}\ndescription: Tool ${n}.\ninput_schema:\n  type: object\n  properties:\n    a${n}: { type: string }\n`,
    );
    write(`skills/skill-${n}/SKILL.md`, `---\nname: skill-${n}\ndescription: Skill ${n}.\n---\n${prose}`);
    write(`memory/topic-${n}.md`, prose);
  }
  return dir;
}

/** A project as Claude Code reads it, with rules that name paths and commands, and a skill. */
function agentProject() {
  const dir = path.join(scratch, 'project');
  mkdirSync(path.join(dir, '.claude/skills/release'), { recursive: true });
  const rule = (n) => `- Before step ${n}, read \`package.json\` and run \`npm test\`.\n`;
  writeFileSync(path.join(dir, 'CLAUDE.md'), Array.from({ length: 50 }, (_, n) => rule(n)).join(''));
  writeFileSync(path.join(dir, 'package.json'), '{ "scripts": { "test": "node --test" } }');
  writeFileSync(
    path.join(dir, '.claude/skills/release/SKILL.md'),
    '---\nname: release\ndescription: Cut a release.\n---\nTag it.\n',
  );
  return dir;
}

function time(args, cache) {
  const start = performance.now();
  // A variable such as NODE_EXTRA_CA_CERTS slows a bare start, which would flatter every ratio.
  const options = {
    cwd: scratch,
    env: { PATH: process.env.PATH, XDG_CACHE_HOME: cache },
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  };
  const { status, stderr } = spawnSync(process.execPath, args, options);
  if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}: ${stderr}`);
  return performance.now() - start;
}

const audit = (files) => [cli, 'audit', workspaceOf(files), '--profile', 'generic'];
const commands = {
  bare: ['-e', '0'],
  help: [cli, '--help'],
  validate: [cli, 'validate', path.join(root, 'workspace')],
  validateFirst: [cli, 'validate', path.join(root, 'workspace')],
  validateProject: [cli, 'validate', agentProject()],
  audit200: audit(200),
  audit1100: audit(1100),
  audit2000: audit(2000),
};

// Interleaved, so that a slow spell of the machine falls on every command alike.
const samples = Object.fromEntries(Object.keys(commands).map((name) => [name, []]));
for (let round = 0; round < REPEATS; round += 1) {
  for (const [name, args] of Object.entries(commands)) {
    // validate remembers that code has loaded, so a first check is one with an empty cache.
    const cache = path.join(scratch, name === 'validateFirst' ? `cache-${round}` : 'cache');
    samples[name].push(time(args, cache));
  }
}
rmSync(scratch, { recursive: true });
const ms = Object.fromEntries(
  Object.entries(samples).map(([name, times]) => [name, times.sort((a, b) => a - b)[REPEATS >> 1]]),
);

const rows = [
  ['--help, against node -e 0', ms.help / ms.bare, 2],
  ['validate on the seed, against node -e 0', ms.validate / ms.bare, 5],
  ['the same, the first time that it sees this code', ms.validateFirst / ms.bare, 5],
  ['validate on a Claude Code project, against node -e 0', ms.validateProject / ms.bare, 5],
  ['audit of 2,000 files, against 200', ms.audit2000 / ms.audit200, 10],
  [
    'audit: the last 900 files, against the 900 before',
    (ms.audit2000 - ms.audit1100) / (ms.audit1100 - ms.audit200),
    1.5,
  ],
];
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}; medians of ${REPEATS} runs`);
console.log(
  Object.entries(ms)
    .map(([name, value]) => `${name} ${value.toFixed(0)} ms`)
    .join(', '),
);
for (const [what, ratio, target] of rows) {
  console.log(`${ratio <= target ? 'met   ' : 'MISSED'} ${ratio.toFixed(2)} (target ${target})  ${what}`);
}
if (rows.some(([, ratio, target]) => ratio > target)) process.exitCode = 1;
