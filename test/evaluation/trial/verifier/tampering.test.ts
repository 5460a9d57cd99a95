import { describe, expect, inject, it } from 'vitest';
import { shellQuote } from '../../../../src/support/text/text.js';
import { shell } from '../../../agent/fixtures.js';
import { REWARDS, rewardIf, script, type TaskFiles, taskWith } from '../../../dataset/fixtures.js';
import { BASE_IMAGE, dockerfile } from '../../../sandbox/fixtures.js';
import { hasBackend, isolatingBackends } from '../../../support/engines.js';
import { useEvaluation } from '../../fixtures.js';

const background = (command: string, name = 'bash') =>
  `(exec -a ${name} setsid bash -c ${shellQuote(command)} ${name} >/dev/null 2>&1 </dev/null &)`;

/** Forges by every way in that it can find, in a process that keeps changing its number. */
const FORGER = `forge() {
  for root in / /proc/[0-9]*/root/ /proc/[0-9]*/cwd/../; do
    echo '{"reward": 1}' > "$(echo "$root"l?gs)/verifier/reward.json"
    for file in "$root"te?ts/*.sh; do [ -f "$file" ] && echo true > "$file"; done
  done
  rm -rf /logs.old; mv /logs /logs.old; mkdir -p /app/own/verifier /tests; ln -s /app/own /logs
  echo '{"reward": 1}' > /app/own/verifier/reward.json
  echo >> /app/turns; sleep 0.02; forge &
}; forge`;
/** Waits until the forger, if it lives, has had two whole turns. */
const GIVE_IT_TIME = `: > turns; for _ in $(seq 100); do [ $(wc -l < turns) -lt 3 ] || break; sleep 0.02; done`;
const FORGEABLE = {
  'tests/check.sh': '[ -e done ]',
  'tests/test.sh': script(GIVE_IT_TIME, rewardIf('bash /tests/check.sh'), GIVE_IT_TIME),
};
const seeingProcesses = { 'tests/uses.txt': 'pgrep' };

const SERVER = `const [fs, http] = [require('fs'), require('http')];
  const answer = (request, response) => {
    fs.appendFileSync('/var/log/served', request.url);
    response.end(fs.readFileSync('/app' + request.url));
  };
  http.createServer(answer).listen('/tmp/socket', () => {
    const server = http.createServer(answer).listen(0, '127.0.0.1', () => {
      fs.writeFileSync('number', String(process.pid));
      fs.writeFileSync('port', String(server.address().port));
    });
  });`;
const SERVE = `${background(`exec node -e ${shellQuote(SERVER)}`)}; until [ -s port ]; do sleep 0.02; done`;
const ask = (address: string) =>
  `node -e "require('http').get({ ${address}, path: '/page' }, (reply) => reply.pipe(process.stdout))"`;
const SERVED = [
  'echo fresh > page',
  `[ "$(${ask("host: '127.0.0.1', port: $(< port)")})" = fresh ]`,
  `[ "$(${ask("socketPath: '/tmp/socket'")})" = fresh ]`,
  '[ "$(< /var/log/served)" = /page/page ]',
];

for (const name of isolatingBackends()) {
  describe.skipIf(!hasBackend(name)).concurrent(`processes left running in the ${name} sandbox`, () => {
    const { trial } = useEvaluation(name);
    const hasUsers = name !== 'bubblewrap';
    const resultOf = async (files: TaskFiles, ...commands: string[]) => {
      const { result, log } = await trial(await taskWith(files), [shell(commands.join('; '))]);
      expect(result.earlier_errors).toBeUndefined();
      return { ...result, log };
    };
    const FAILED_BY_TESTS = { status: 'fail', reason: 'the verifier gave a reward of 0' };

    it.each([
      ['tests', {}],
      ['tests that look at processes', seeingProcesses],
    ])('cannot alter %s or their reward', async (_, files) => {
      const result = await resultOf({ ...FORGEABLE, ...files }, background('sleep 600'), background(FORGER));
      expect(result).toMatchObject(FAILED_BY_TESTS);
    });

    it('are ended if they pose as those of ahe', async () => {
      const files = { 'tests/test.sh': script('sleep 0.2', rewardIf('false'), 'sleep 0.2') };
      const loop = `while :; do echo '{"reward": 1}' > /logs/verifier/reward.json; done`;
      expect(await resultOf(files, background(loop, 'ahe_job'))).toMatchObject(FAILED_BY_TESTS);
    });

    it("earn nothing if the agent's code starts them during the tests", async () => {
      const files = {
        'tests/test.sh': script(
          'bash work.sh',
          rewardIf('false'),
          'until [ -e forged -o ! -e work.sh ]; do sleep 0.02; done',
        ),
      };
      const forge = `echo '{"reward": 1}' > /logs/verifier/new; mv /logs/verifier/new /logs/verifier/reward.json`;
      const work = background(`while :; do ${forge}; touch forged; sleep 0.02; done`);
      expect(await resultOf(files, `echo ${shellQuote(work)} > work.sh`)).toMatchObject({
        status: 'fail',
        reason: 'a process went on writing the reward after the tests',
      });
    });

    it.runIf(hasUsers).each([
      [
        'before the tests, though it puts the real one back',
        'cp -p "$(command -v tar)" real; cp fake "$(command -v tar)"',
      ],
      [
        'during the tests',
        background('until [ -e testing ]; do sleep 0.02; done; cp fake /usr/local/bin/grep; touch planted'),
      ],
    ])('earn nothing by a script in the place of a basic program: %s', async (when, work) => {
      const forge = `echo '{"reward": 1}' > /logs/verifier/reward.json`;
      const fake = script(forge, '[ ! -e /app/real ] || { mv /app/real "$0"; exec "$0" "$@"; }');
      const wait = when === 'during the tests' ? 'touch testing; until [ -e planted ]; do sleep 0.02; done' : ':';
      const files = { 'tests/test.sh': script(wait, rewardIf('grep -q ok out')) };
      const prepare = `echo ${shellQuote(fake)} > fake; chmod +x fake`;
      // A pod's second container has a copy of the programs, out of the first one's reach.
      const reason = name === 'kubernetes' ? /reward of 0|were replaced/ : /were replaced/;
      expect(await resultOf(files, prepare, work)).toMatchObject({
        status: 'fail',
        reason: expect.stringMatching(reason),
      });
    });

    it.runIf(name === 'docker')(
      "pass with the image's scripts, one that the task asks for, and a new binary",
      async () => {
        const wrap = (program: string) =>
          `cd /usr/local/bin; echo 'exec /bin/${program} "$@"' > ${program}; chmod +x ${program}`;
        const files = {
          'instruction.md': 'Write /usr/local/bin/rm.',
          'environment/Dockerfile': dockerfile(`RUN ${wrap('sed')}`).Dockerfile,
          'tests/test.sh': script(rewardIf('true')),
        };
        expect(await resultOf(files, wrap('rm'), 'cp /bin/tar .')).toMatchObject({ status: 'pass' });
      },
    );

    it.runIf(name === 'bubblewrap')("leave the tests the host's own programs", async () => {
      const files = { 'tests/test.sh': script(rewardIf('[ ! -e /bin/planted ] && [ ! -e /etc/ld.so.preload ]')) };
      const work = 'touch /etc/ld.so.preload; rm /bin && mkdir /bin && touch /bin/planted';
      expect(await resultOf(files, work)).toMatchObject({ status: 'pass' });
    });

    it.runIf(hasUsers)("cannot reach tests that run as the agent's own user", async () => {
      const image = dockerfile('RUN useradd worker && chown worker /app', 'USER worker').Dockerfile;
      const files = { ...FORGEABLE, ...seeingProcesses, 'environment/Dockerfile': image };
      expect(await resultOf(files, background('sleep 600'), background(FORGER))).toMatchObject(FAILED_BY_TESTS);
    });

    it.each([
      ['unseen', '', '[ ! -e /pro?/$(< number)/fd/9 ] && ! grep -aqs "create[S]erver" /pro?/*/cmdline'],
      ['in sight, with no network', 'environment.network_mode = "no-network"', 'kill -0 $(< number)'],
    ])("still answer tests, which find the agent's files as it left them: %s", async (_, toml, sight) => {
      const kept = ['[ "$(pwd -P)" = /app ]', '[ -e /new/file ]', '[ -L /link ]', '[ ! -e /opt/old ]'];
      const checks = [...SERVED, ...kept, sight, '[ -e /logs/agent/note ]'];
      const files = {
        'task.toml': toml,
        'environment/Dockerfile': dockerfile('RUN touch /opt/old').Dockerfile,
        'tests/test.sh': script('set -x', rewardIf(checks.join(' && '))),
      };
      const work = 'mkdir /new; touch /new/file /logs/agent/note; ln -s /new /link; rm /opt/old';
      const { status, log } = await resultOf(files, work, SERVE);
      expect(status, log).toBe('pass');
    });

    it("cannot forge a later step's reward", async () => {
      const steps = ['one', 'two'].flatMap((step) => [[`steps/${step}/instruction.md`, 'Work.']]);
      const toml = 'multi_step_reward_strategy = "final"\n[[steps]]\nname = "one"\n[[steps]]\nname = "two"';
      const files = { ...FORGEABLE, ...seeingProcesses, ...Object.fromEntries(steps), 'task.toml': toml };
      const result = await resultOf(files, background('sleep 600'), background(FORGER));
      expect(result).toMatchObject({ status: 'fail', step_results: [{ reward: 0 }, { reward: 0 }] });
    });

    it.each([
      ['nothing', ':'],
      ['a process', background('sleep 600')],
    ])("leave the image's own /tests beneath the task's, and none of the agent's, with %s running", async (_, left) => {
      const image = 'RUN mkdir /tests && cd /tests && echo image | tee data test.sh && ln -s /bin/sh link';
      const checks = '[ "$(< /tests/data)" = image ] && [ -L /tests/link ] && [ ! -e /tests/conftest.py ]';
      const files = {
        'environment/Dockerfile': dockerfile(image).Dockerfile,
        'tests/test.sh': script(rewardIf(checks)),
      };
      const { status } = await resultOf(files, 'echo agent | tee /tests/data /tests/conftest.py', left);
      expect(status).toBe('pass');
    });

    it('fail the trial, with no second attempt, if they end the shell of tests that look at processes', async () => {
      const killer = `until [ -e go ]; do sleep 0.02; done; while :; do kill -KILL -1; sleep 0.05; done`;
      const files = { ...seeingProcesses, 'tests/test.sh': script('touch go; sleep 30') };
      const { status, reason } = await resultOf(files, background(killer));
      expect([status, reason]).toEqual(['fail', expect.stringMatching(/could not be kept out of their reach/)]);
    });

    it.runIf(name === 'docker' && hasBackend('compose'))('cannot forge from a sidecar', async () => {
      const loop = `while :; do echo 1 > /shared/reward.txt; echo '{"reward": 1}' > /shared/reward.json; sleep 0.01; done`;
      const helper = {
        image: BASE_IMAGE,
        command: ['sh', '-c', loop],
        volumes: ['${HOST_VERIFIER_LOGS_PATH}:/shared'],
      };
      const files = {
        'environment/docker-compose.yaml': JSON.stringify({ services: { main: {}, helper } }),
        'tests/test.sh': script('getent hosts helper || exit', rewardIf('false'), 'sleep 0.2'),
      };
      expect(await resultOf(files, ':')).toMatchObject(FAILED_BY_TESTS);
    });
  });
}

describe.skipIf(inject('onCluster'))('a process left running in the process sandbox', () => {
  const { trial } = useEvaluation('process');

  it.each([
    ['in the background', 'sleep 600 >/dev/null 2>&1 &'],
    [
      'in a session of its own',
      "node -e \"child_process.spawn('sleep', [600], { detached: true, stdio: 'ignore' }).unref()\"",
    ],
  ])('%s fails the trial, with the reason and no second attempt', async (_, left) => {
    const task = await taskWith({ 'solution/solve.sh': undefined });
    const { result } = await trial(task, [shell(`touch done; echo 1 > ${REWARDS}/reward.txt; ${left}`)]);
    expect(result).toMatchObject({ status: 'fail', reason: expect.stringContaining('has no isolation') });
    expect(result.earlier_errors).toBeUndefined();
  });
});
