import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { SandboxError } from '../../../src/sandbox/sandbox.js';
import { shellQuote } from '../../../src/support/text/text.js';
import { totalTokens } from '../../../src/support/usage.js';
import { say, scriptedModel, shell, TOKENS_PER_CALL } from '../../agent/fixtures.js';
import { REWARDS, rewardIf, script, taskWith } from '../../dataset/fixtures.js';
import { KEY } from '../../model/server.js';
import { run } from '../../sandbox/fixtures.js';
import { HOST_BACKENDS, hasBackend } from '../../support/engines.js';
import { agentOn, filesIn, SOLVE, useEvaluation } from '../fixtures.js';

/** A number that marks a process on its command line, and a condition that holds while such a process runs. */
function processMark() {
  const digits = randomInt(1e9, 1e10);
  const commandLines = '{ cat /proc/[0-9]*/cmdline || ps -A -o args=; } 2>/dev/null';
  return { mark: `600.${digits}`, isRunning: `${commandLines} | grep -aq '600[.]${digits}'` };
}

for (const name of HOST_BACKENDS) {
  describe.skipIf(!hasBackend(name))(`a trial in the ${name} sandbox`, () => {
    const { open, trial } = useEvaluation(name);

    it('ends the command of an agent that timed out, then runs the tests, and counts all usage', async () => {
      const { mark, isRunning } = processMark();
      const task = await taskWith({
        'task.toml': '[agent]\ntimeout_sec = 1000\n',
        'tests/test.sh': script(rewardIf(`[ -e done ] && ! ${isRunning}`)),
      });
      // The second reply uses up nearly all the time, so the first has as long as it needs.
      const { result } = await trial(task, [SOLVE, { ...shell(`sleep ${mark}; :`), durationMs: 999_000 }]);
      expect(result).toMatchObject({ status: 'pass', ending: 'timeout', steps: 2 });
      expect(totalTokens(result.usage)).toBe(2 * TOKENS_PER_CALL);
    });

    it("keeps the agent's server up for the tests, and ends it afterwards", async () => {
      const { mark, isRunning } = processMark();
      const serve = `const server = require('http').createServer((_, response) => response.end('hello'))
        .listen(0, '127.0.0.1', () => require('fs').writeFileSync('port', String(server.address().port)))`;
      const ask = `require('http').get('http://127.0.0.1:' + process.argv[1], (reply) => reply.pipe(process.stdout))`;
      const task = await taskWith({
        'tests/test.sh': script(rewardIf(`${isRunning} && [ "$(node -e ${shellQuote(ask)} "$(< port)")" = hello ]`)),
      });
      const { result, sandboxes } = await trial(task, [
        shell(`node -e ${shellQuote(serve)} ${mark}`, { background: true }),
        shell('until [ -s port ]; do sleep 0.02; done'),
      ]);
      // Nothing there can keep the server from the reward.
      expect(result.status).toBe(name === 'process' ? 'fail' : 'pass');
      await expect(run(sandboxes[0], 'true')).rejects.toThrow(SandboxError);
      expect(spawnSync('bash', ['-c', isRunning]).status).toBe(1);
    });

    describe('ignores a reward that the agent wrote', () => {
      const both = (folder: string) => `echo 1 > ${folder}/reward.txt && echo '{"reward": 1}' > ${folder}/reward.json`;
      it.each(
        Object.entries({
          'as text and JSON': both(REWARDS),
          'as links': `mkdir own && ${both('own')} && ln -s "$PWD"/own/* ${REWARDS}`,
          'in a linked folder': `mkdir own && ${both('own')} && rmdir ${REWARDS} && ln -s "$PWD/own" ${REWARDS}`,
          'in a read-only folder': `${both(REWARDS)} && chmod -R a-w ${REWARDS}`,
          'below a read-only folder': `${both(REWARDS)} && chmod -R a-w "$AHE_LOGS"`,
        }),
      )('%s', async (_, forgery) => {
        const { result, outputs } = await trial(await taskWith(), [shell(forgery)]);
        expect(outputs).toEqual(['[exit code 0]']);
        expect(result).toMatchObject({ status: 'fail', reward: 0 });
        expect(result.earlier_errors).toBeUndefined();
      });
    });

    it("leaves the agent's files as they are when the reward folder links to them", async () => {
      const task = await taskWith({ 'tests/test.sh': script(rewardIf('[ -f done ] && [ ! -x done ]')) });
      const { result } = await trial(task, [shell(`touch done && rmdir ${REWARDS} && ln -s "$PWD" ${REWARDS}`)]);
      expect(result.status).toBe('pass');
    });

    it('replaces tests that the agent put in place', async () => {
      const planted = '"$AHE_LOGS"/../tests';
      const plant = `mkdir ${planted} && echo ${shellQuote(rewardIf('true'))} > ${planted}/test.sh`;
      const { result, outputs } = await trial(await taskWith(), [shell(`${plant} && chmod -R a-w ${planted}`)]);
      expect(outputs).toEqual(['[exit code 0]']);
      expect(result).toMatchObject({ status: 'fail', reward: 0 });
    });

    it('makes no further model call once the sandbox has died, and tries again in a new one', async () => {
      const { run, sandboxes } = open();
      const die = async () => {
        await sandboxes[0].stop();
        return SOLVE;
      };
      const model = scriptedModel([die, SOLVE]);
      const [result] = await run(agentOn(model), [await taskWith()]);
      expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 1, 3]);
      expect(result).toMatchObject({ status: 'pass', earlier_errors: [expect.stringContaining('sandbox')] });
    });

    it('stops endless output, keeps little of it, and leaves no child', async () => {
      const { mark, isRunning } = processMark();
      const task = await taskWith({ 'tests/test.sh': script(rewardIf(`! ${isRunning}`)) });
      const { result, outputs } = await trial(task, [shell(`sleep ${mark} & yes ${mark}`, { timeout_sec: 0.3 })]);
      expect(result).toMatchObject({ status: 'pass', ending: 'finished' });
      expect(outputs[0]).toMatch(/\[timed out and was killed\]$/);
      expect(outputs[0].length).toBeLessThan(201_000);
    });

    it('goes on after bytes that are not UTF-8, and keeps a character that was written in halves', async () => {
      const garble = String.raw`printf 'é\377\342\202'; sleep 0.05; printf '\254\n'`;
      const task = await taskWith({ 'tests/test.sh': script(garble, rewardIf('true')) });
      const { result, outputs, log } = await trial(task, [shell(garble)]);
      expect([result.status, outputs[0], log]).toEqual(['pass', 'é\uFFFD€\n[exit code 0]', 'é\uFFFD€\n']);
    });

    it('gives end of file to a command or a test that reads stdin', async () => {
      const task = await taskWith({ 'tests/test.sh': script(rewardIf('! read -r line')) });
      const { result, outputs } = await trial(task, [shell('cat; read -r line || echo end')]);
      expect([result.status, outputs[0]]).toEqual(['pass', 'end\n[exit code 0]']);
    });

    it("keeps the model's key out of the sandbox", async () => {
      vi.stubEnv('OPENAI_API_KEY', KEY);
      onTestFinished(() => void vi.unstubAllEnvs());
      // Counted inside, since the key would be masked on its way out.
      const search = `{ env; cat /proc/$$/environ /proc/$PPID/environ 2>/dev/null; } | grep -ac -e ${KEY.slice(3)}`;
      const task = await taskWith({ 'tests/test.sh': script(search, rewardIf('true')) });
      const { outputs, log } = await trial(task, [shell(search)], { secrets: [KEY] });
      expect([outputs[0], log]).toEqual(['0\n[exit code 1]', '0\n']);
    });

    it.skipIf(name === 'process')('shows the agent neither the tests nor the solution', async () => {
      const task = await taskWith();
      const places = ['/tests', '/solution', `${task.dir}/tests`, `${task.dir}/solution`, 'test.sh', 'solve.sh'];
      const look = `for place in /app ${places.map(shellQuote).join(' ')}; do [ ! -e "$place" ] || echo "$place"; done`;
      expect((await trial(task, [shell(look)])).outputs).toEqual(['/app\n[exit code 0]']);
    });

    it("gives the verifier's and the solution's variables to them alone", async () => {
      const task = await taskWith({
        'task.toml': 'environment.env.ALL = "all"\nverifier.env.TESTS = "tests"\nsolution.env.SOLVE = "solve"\n',
        'tests/test.sh': script('echo $ALL $TESTS $SOLVE', rewardIf('true')),
      });
      const { outputs, log } = await trial(task, [shell('echo $ALL $TESTS $SOLVE')]);
      expect([outputs[0], log]).toEqual(['all\n[exit code 0]', 'all tests\n']);
    });

    it.runIf(name === 'docker')('runs the agent and the tests as the users that the task names', async () => {
      const task = await taskWith({
        'task.toml': 'agent.user = "nobody"\nverifier.user = 1234\n',
        'tests/test.sh': script('id -u', rewardIf('true')),
      });
      const { result, outputs, log } = await trial(task, [shell('id -un')]);
      expect([result.status, outputs[0], log]).toEqual(['pass', 'nobody\n[exit code 0]', '1234\n']);
    });
  });
}

describe('a trial', () => {
  const { open, trial } = useEvaluation('process');

  it('is stored with its trace, its logs and its reward', async () => {
    const task = await taskWith();
    const { result, store } = await trial(task, [shell('ls'), say('All done.')]);
    const files = filesIn(`${store.dir}/${result.harness}/example/1`);
    expect(JSON.parse(files['result.json'])).toEqual(result);
    expect(result).toMatchObject({ task: 'example', task_checksum: task.checksum, model: 'scripted', steps: 2 });
    expect(files).toMatchObject({
      'agent/trajectory.json': expect.stringContaining('All done.'),
      'agent/runtime.log': expect.stringContaining('fail: the verifier gave a reward of 0'),
      'verifier/reward.txt': '0\n',
      'verifier/test-stdout.txt': 'done is missing\n',
    });
  });

  it.each([-1, 0, 1e9])('holds a tool timeout of %d to the ceiling', async (timeout_sec) => {
    const { run, sandboxes } = open();
    let exec: ReturnType<typeof vi.spyOn>;
    const watch = () => {
      exec = vi.spyOn(sandboxes[0], 'exec');
      return shell('touch done', { timeout_sec });
    };
    const [result] = await run(agentOn(scriptedModel([watch])), [await taskWith()]);
    expect(result.status).toBe('pass');
    expect(exec.mock.calls[0][1].timeoutMs).toBe(1_800_000);
  });

  it.each([
    [{ steps: 1 }, '', 'step_limit', 'used all 1 model call'],
    [{ tokens: 100 }, '', 'token_limit', 'used 110 tokens'],
    [{ seconds: 500 }, 'agent.timeout_sec = 900', 'timeout', 'after 500 s'],
    [{ seconds: 900 }, 'agent.timeout_sec = 500', 'timeout', 'after 500 s'],
    [{ seconds: 5000 }, '', 'timeout', 'after 5000 s'],
    [{}, '', 'timeout', 'after 3600 s'],
  ])('fails, with the reason, at the limits %j and the task.toml %j', async (limits, toml, ending, reason) => {
    const model = scriptedModel([{ ...shell('true'), durationMs: ending === 'timeout' ? 1e7 : 0 }]);
    const [result] = await open().run(agentOn(model, limits), [await taskWith({ 'task.toml': toml })]);
    expect(result).toMatchObject({ status: 'fail', ending, reward: 0, reason: expect.stringContaining(reason) });
  });

  it('stores the key nowhere, even when the task, the agent and the tests all print it', async () => {
    const task = await taskWith({
      'instruction.md': `Use ${KEY}.`,
      'tests/test.sh': script(
        `echo ${KEY}`,
        `{ [ -e done ] && echo 1 || echo ${'.'.repeat(60)}${KEY}; } > ${REWARDS}/reward.txt`,
      ),
    });
    const { run, dir } = open({ secrets: [KEY] });
    const [result] = await run(agentOn(scriptedModel([shell(`echo ${KEY}`), say(KEY)])), [task]);
    const everything = JSON.stringify([result, filesIn(dir)]);
    expect(everything).toContain('[redacted]');
    expect(everything).not.toContain(KEY.slice(0, 10));
  });
});
