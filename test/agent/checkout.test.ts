import { execSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { loadHarness } from '../../src/agent/agent.js';
import { placeInCheckout } from '../../src/agent/checkout/checkout.js';
import { externalPlacement } from '../../src/agent/checkout/placement.js';
import { externalSolver, harnessSolver } from '../../src/evaluation/solvers.js';
import { layoutSpecFor } from '../../src/harness/external/spec.js';
import { rewardIf, script } from '../dataset/fixtures.js';
import { useEvaluation } from '../evaluation/fixtures.js';
import { useExternalTrials } from '../external/fixtures.js';
import { edited, SEED, snapshotOf } from '../harness/fixtures.js';
import { BUSYBOX, folderWith, NEVER, output, privateTmpdir, useBackend, WITHOUT_BASH } from '../sandbox/fixtures.js';
import { availableBackends, hasBackend } from '../support/engines.js';
import { checkoutWith, GIT_COMMIT, ONE_COMMIT } from './checkout-task.js';
import { scriptedModel } from './fixtures.js';

const agent = { name: 'command', command: 'true' };
const OLD = {
  'CLAUDE.md': 'OLD',
  'AGENTS.md': 'OLD',
  'CLAUDE.local.md': 'OLD',
  '.claude/settings.local.json': '{"OLD": 1}',
  '.claude/skills/gone/SKILL.md': 'OLD',
  'api/CLAUDE.md': 'OLD',
  'api/index.js': 'source',
  "it's [a] $(dir)/.claude/rules/a.md": 'OLD',
  'docs/lost.md': 'OLD',
  '.gitignore': '.claude/hooks\nnode_modules\n',
};
const NEW = {
  'CLAUDE.md': 'NEW @docs/lost.md',
  '.claude/hooks/check.sh': '#!/bin/sh\necho NEW\n',
  "it's [a] $(dir)/CLAUDE.md": 'NEW',
};
const holding = (word: string) => `grep -rlI --exclude-dir=.git ${word} . | LC_ALL=C sort`;
const PLACED = "./.claude/hooks/check.sh\n./CLAUDE.md\n./it's [a] $(dir)/CLAUDE.md\n";

async function placed(prepare, context, task, harness = NEW, profile = 'claude-code') {
  const trial = await prepare(context, { agent, task: await task });
  expect((await trial.run(harness, { profile })).ending).toEqual({ kind: 'finished' });
  const { user } = (await task).agent;
  return (command: string) => output(trial.sandbox, command, { user });
}

describe.each(availableBackends())('a checkout in %s', (backend) => {
  const prepare = useExternalTrials(backend);

  it('holds the harness under test and none of its own, whatever the agent does with git', async (context) => {
    const task = checkoutWith(OLD, { user: backend === 'docker' ? 'worker' : 'root' });
    const sh = await placed(prepare, context, task);
    expect(await sh('git status --porcelain --ignored; git diff HEAD; git log --all --reflog --format="%an %s"')).toBe(
      'Author Start\n',
    );
    const git = 'git -c user.name=a -c user.email=a@example.com';
    for (const undo of [`${git} stash -u`, 'git checkout .', 'git reset --hard', 'git clean -fdx && git checkout .']) {
      await sh(`echo edit >>api/index.js && echo edit >>CLAUDE.md && ${undo}`);
      expect(await sh(`${holding('OLD')}; ${holding('NEW')}; cat api/index.js`)).toBe(`${PLACED}source`);
    }
    expect(await sh(`.claude/hooks/check.sh && touch .claude/new && git add . && ${GIT_COMMIT} -m Work`)).toBe('NEW\n');
    expect(await sh('find . ! -user "$(id -u)"')).toBe('');
  });
});

describe.runIf(hasBackend('docker'))("a checkout that is root's", () => {
  const prepare = useExternalTrials('docker');

  it('gets the harness though the agent cannot write to it', async (context) => {
    const task = await checkoutWith(OLD);
    const sh = await placed(prepare, context, { ...task, agent: { ...task.agent, user: 'nobody' } });
    const status = "git -c safe.directory='*' status --porcelain";
    expect(await sh(`GIT_DIR=.git ${status}; ${holding('OLD')}; ${holding('NEW')}`)).toBe(PLACED);
  });
});

describe.runIf(hasBackend('docker') && BUSYBOX)('a checkout with nothing but BusyBox', () => {
  const { start } = useBackend('docker');

  it('gets the harness', async () => {
    const sandbox = await start(WITHOUT_BASH.busybox());
    await sandbox.upload(folderWith(OLD), '/old');
    await output(sandbox, 'cp -R /old/. .');
    const spec = await layoutSpecFor({ agent: { name: 'claude-code' }, workspace: '.' });
    await placeInCheckout(externalPlacement(spec, snapshotOf(NEW)), { sandbox, secrets: [] }, NEVER);
    expect(await output(sandbox, 'grep -rlE "OLD|NEW" . | sort')).toBe(PLACED);
  });
});

describe.runIf(hasBackend('process'))('a checkout', () => {
  const prepare = useExternalTrials('process');

  it('keeps a longer history, and what the task left staged, edited or untracked', async (context) => {
    const work = 'git tag first && touch staged loose && git add staged && echo edit >>api/index.js';
    const setup = `${ONE_COMMIT} && ${GIT_COMMIT} --allow-empty -m Second && ${work}`;
    const sh = await placed(prepare, context, checkoutWith(OLD, { setup }));
    expect(await sh('git status --porcelain')).toBe(' M api/index.js\nA  staged\n?? loose\n');
    expect(await sh('git log --format=%s first..')).toBe("Update the coding agent's files\n");
    expect(await sh(`git reset -q --hard; ${holding('OLD')}; ${holding('NEW')}`)).toBe(PLACED);
  });

  it("needs no repository, and leaves alone one of the user's above the sandbox", async (context) => {
    const above = privateTmpdir();
    execSync(`git init -q && ${GIT_COMMIT} --allow-empty -m Mine`, { cwd: above });
    const sh = await placed(prepare, context, checkoutWith(OLD, { setup: 'true' }));
    expect(await sh(`${holding('OLD')}; ${holding('NEW')}`)).toBe(PLACED);
    expect(String(execSync('git log --format=%s; git ls-files', { cwd: above }))).toBe('Mine\n');
  });

  it('loses all of its rules to an empty harness, but not those of its dependencies and examples', async (context) => {
    const others = { 'node_modules/x/CLAUDE.md': 'OLD', 'example/CLAUDE.md': 'OLD', 'example/ahe.yaml': '' };
    const sh = await placed(prepare, context, checkoutWith({ ...OLD, ...others }), {});
    expect(await sh(`git status --porcelain; ${holding('OLD')}`)).toBe(
      './docs/lost.md\n./example/CLAUDE.md\n./node_modules/x/CLAUDE.md\n',
    );
  });

  it("gets the harness's version of a hook's script, but keeps its own source", async (context) => {
    const scripts = (text: string) => ({ 'scripts/lint.sh': text, 'apps/a/src/server.js': text });
    const sh = await placed(prepare, context, checkoutWith(scripts('OLD')), scripts('NEW'));
    expect(await sh('cat scripts/lint.sh apps/a/src/server.js')).toBe('NEWOLD');
  });

  it('keeps its own README and changelog, which today may describe the fix, but no other import', async (context) => {
    const imported = ['Readme.md', 'CHANGELOG.md', 'RELEASE_NOTES.md', 'docs/style.txt', '.cursorrules'];
    imported.push('docs/release-process.md', 'docs/readme-style.md');
    const rules = (text: string) => ({
      ...Object.fromEntries(imported.map((file) => [file, text])),
      '.claude/rules/a.md': imported.map((file) => `@../../${file}`).join(' '),
    });
    const task = checkoutWith({ ...rules('OLD'), 'docs/lost.md': 'OLD' });
    const sh = await placed(prepare, context, task, { ...rules('NEW'), 'docs/style.txt': 'NEW @lost.md' });
    expect(await sh(holding('OLD'))).toBe('./CHANGELOG.md\n./RELEASE_NOTES.md\n./Readme.md\n');
    expect(await sh(holding('NEW'))).toBe(
      './.cursorrules\n./docs/readme-style.md\n./docs/release-process.md\n./docs/style.txt\n',
    );
  });

  it("keeps a subfolder's AGENTS.md only where Claude Code would not load it", async (context) => {
    const left = async (harness) =>
      (await placed(prepare, context, checkoutWith({ 'api/AGENTS.md': 'OLD' }), harness))(holding('OLD'));
    expect(await left({ 'CLAUDE.md': 'NEW' })).toBe('./api/AGENTS.md\n');
    expect(await left({ 'AGENTS.md': 'NEW' })).toBe('');
  });

  it('gets no rules for a folder that it lacks', async (context) => {
    const sh = await placed(prepare, context, checkoutWith(OLD), { 'later/CLAUDE.md': 'NEW', 'api/CLAUDE.md': 'NEW' });
    expect(await sh(`[ ! -e later ] && ${holding('NEW')}`)).toBe('./api/CLAUDE.md\n');
  });

  it('keeps a link between two names for its rules, and is never written to through any other', async (context) => {
    const files = { 'AGENTS.md': 'OLD', 'README.md': 'readme', 'api/a': '', 'shared/skills/a/SKILL.md': 'shared' };
    const links = 'ln -s AGENTS.md CLAUDE.md && ln -s ../README.md api/CLAUDE.md && ln -s shared .claude';
    const harness = { 'CLAUDE.md': 'top', 'api/CLAUDE.md': 'api', '.claude/skills/b/SKILL.md': 'b' };
    const sh = await placed(prepare, context, checkoutWith(files, { setup: `${links} && ${ONE_COMMIT}` }), harness);
    expect(await sh('git status --porcelain; grep . {AGENTS,CLAUDE,README}.md api/*.md {.claude,shared}/*/*/*')).toBe(
      'AGENTS.md:top\nCLAUDE.md:top\nREADME.md:readme\napi/CLAUDE.md:api\n' +
        '.claude/skills/b/SKILL.md:b\nshared/skills/a/SKILL.md:shared\n',
    );
  });

  it("follows a profile of the user's, and gets no more of an agent's own folder than that names", async (context) => {
    const folder = folderWith({
      'own.yaml': 'nested: [OWN.md]\ncheck: {system_rules: {files: [OWN.md]}, middleware: {dir: middleware}}',
    });
    const task = checkoutWith({ 'OWN.md': 'OLD', 'a/OWN.md': 'OLD', 'CLAUDE.md': 'OLD', 'middleware/auth.js': 'OLD' });
    const sh = await placed(
      prepare,
      context,
      task,
      { 'OWN.md': 'NEW', 'agent.py': 'NEW', 'middleware/a.py': 'NEW' },
      `${folder}/own.yaml`,
    );
    expect(await sh(`${holding('OLD')}; ${holding('NEW')}`)).toBe('./CLAUDE.md\n./middleware/auth.js\n./OWN.md\n');
  });
});

describe.runIf(hasBackend('process'))('a trial on a checkout', () => {
  const { open } = useEvaluation('process');
  const passesIf = (condition: string) => ({ 'tests/test.sh': script(rewardIf(condition)) });
  const statusOf = async (contestant, task) => (await open().run(contestant, [await task]))[0].status;
  async function command(text: string, profile?: string) {
    const as = { name: 'command', command: text };
    const spec = await layoutSpecFor({ agent: as, profile, workspace: folderWith() });
    return externalSolver(as, snapshotOf({ 'AGENTS.md': 'NEW' }), scriptedModel([]), {}, spec);
  }

  it('changes nothing unless the task is marked and the command has a profile', async () => {
    const task = (isMarked) => checkoutWith(OLD, { isMarked, more: passesIf('grep -q NEW AGENTS.md') });
    expect(await statusOf(await command('true', 'codex'), task(true))).toBe('pass');
    expect(await statusOf(await command('true', 'codex'), task(false))).toBe('fail');
    expect(await statusOf(await command('true'), task(true))).toBe('fail');
  });

  it("places the harness before the first step, and keeps that step's work for the next", async () => {
    const more = {
      ...{ 'steps/a/instruction.md': 'a', 'steps/b/instruction.md': 'b' },
      ...passesIf('[ "$(cat AGENTS.md)" = NEWab ]'),
    };
    const steps = '[[steps]]\nname = "a"\n[[steps]]\nname = "b"\n';
    const [result] = await open().run(await command('printf $AHE_INSTRUCTION >>AGENTS.md', 'codex'), [
      await checkoutWith(OLD, { toml: steps, more }),
    ]);
    expect(result.reward).toBe(0.5);
  });

  it("gives the built-in agent's rules files their places, and leaves the project's source alone", async () => {
    const harness = await loadHarness(edited(SEED, { 'AGENTS.md': 'NEW' }));
    const more = passesIf('[ "$(cat AGENTS.md tools/*; git status --porcelain)" = NEWsource ] && [ ! -e CLAUDE.md ]');
    const task = checkoutWith({ ...OLD, 'tools/build.js': 'source' }, { more });
    expect(await statusOf(harnessSolver(harness, scriptedModel([])), task)).toBe('pass');
  });
});
