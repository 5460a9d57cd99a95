// A scripted Harbor job: coding sessions of about 55,000 tokens, some with a fault planted in them.
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';

export const CHARS_PER_TOKEN = 4;
const TRIALS_PER_TASK = 2;
const WORDS = 'parse config result value index buffer record token stream cache order total error path item'.split(' ');
const FAULTS = ['unverified_finish', 'ignored_error', 'repeated_command', 'command_timeout', 'flooded_context'];

let seed = 1;
function below(limit) {
  seed = (seed * 48271) % 2147483647;
  return seed % limit;
}
const word = () => WORDS[below(WORDS.length)];
const name = () => `${word()}_${word()}`;
const file = () => `/app/src/${word()}/${name()}.py`;
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index + 1)).join('\n');
const prose = (count) => `${Array.from({ length: count }, word).join(' ')}.`;
const statement = () => `    ${name()} = ${name()}(${word()}, "${word()}", ${below(100)})`;
const matches = (count) => lines(count, () => `${file()}:${below(900)}:${statement()}`);

function pytest(hasFailed) {
  const passes = lines(10 + below(50), () => `tests/test_${word()}.py::test_${name()} PASSED`);
  if (!hasFailed) return `${passes}\n===== 40 passed in 2.${below(99)}s =====`;
  const test = `test_${name()}`;
  const failure = `_____ ${test} _____\n${lines(15, statement)}\nE       assert ${below(99)} == 100`;
  return `${passes}\n===== FAILURES =====\n${failure}\nFAILED tests/test_app.py::${test}\n===== 1 failed, 39 passed =====`;
}

const bash = (command, output, isError = false) => ['Bash', { command, description: prose(5) }, output, isError];
const test = (hasFailed) => bash(`cd /app && python -m pytest -v -k ${name()} 2>&1 | tail -80`, pytest(hasFailed));
const edit = () => [
  'Edit',
  { file_path: file(), old_string: lines(6, statement), new_string: lines(9, statement) },
  `The file has been updated:\n${lines(15, statement)}`,
];
const read = () => ['Read', { file_path: file() }, lines(20 + below(260), (n) => `${n}\t${statement()}`)];
const MOVES = [
  read,
  read,
  edit,
  edit,
  () => test(below(2) === 0),
  () => bash(`grep -rn "${name()}" /app/src | head -50`, matches(1 + below(50))),
  () =>
    bash(
      `ls -la /app/${name()} && git status --short`,
      lines(20, () => `-rw-r--r-- 1 root ${name()}.py`),
    ),
  () => bash(`cat > /tmp/${name()}.py <<'EOF'\n${lines(30, statement)}\nEOF\npython /tmp/try.py`, `✓ ${prose(40)}`),
];
const ENDINGS = {
  none: () => [test(false)],
  unverified_finish: () => [edit()],
  ignored_error: () => [test(true)],
  repeated_command: () => [...Array(3).fill(bash('make build', 'make: *** No rule to make target', true)), test(false)],
  command_timeout: () => [bash('python -m app.serve', 'Command timed out after 2m 0.0s', true), test(false)],
  flooded_context: () => [bash('grep -rn value /app', matches(700)), test(false)],
};

function trajectory(chars, fault) {
  const steps = [];
  let clock = Date.UTC(2026, 0, 1);
  let written = 0;
  const add = (step, size) => {
    clock += 2000 + below(9000);
    written += size + step.message.length;
    steps.push({ step_id: steps.length + 1, timestamp: new Date(clock).toISOString(), ...step });
  };
  const act = ([function_name, args, content, is_error = false]) => {
    const id = `toolu_${below(1e9)}`;
    const step = {
      source: 'agent',
      model_name: 'scripted',
      message: prose(10 + below(50)),
      tool_calls: [{ tool_call_id: id, function_name, arguments: args }],
      observation: { results: [{ source_call_id: id, content, extra: { is_error } }] },
      metrics: { prompt_tokens: Math.round(written / CHARS_PER_TOKEN), completion_tokens: 100 + below(300) },
    };
    add(step, content.length + Object.values(args).join('').length);
  };
  add({ source: 'user', message: prose(400) }, 0);
  while (written < chars) act(MOVES[below(MOVES.length)]());
  ENDINGS[fault]().forEach(act);
  add({ source: 'agent', message: 'The change is in place.' }, 0);
  return { written, trace: { schema_version: 'ATIF-v1.7', agent: { name: 'scripted', version: '1' }, steps } };
}

/** Returns what the job holds, and how many of each fault an analysis should find. */
export function writeJob(dir, traces, tokens) {
  const held = { chars: 0, steps: 0, planted: Object.fromEntries(FAULTS.map((fault) => [fault, 0])) };
  const write = (file, content) => {
    mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
    writeFileSync(path.join(dir, file), typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  };
  for (let n = 0; n < traces; n += 1) {
    const task_name = `task-${Math.floor(n / TRIALS_PER_TASK)}`;
    const trial_name = `${task_name}__${n}`;
    const fault = below(2) === 0 ? 'none' : FAULTS[below(FAULTS.length)];
    const share = (tokens * CHARS_PER_TOKEN - held.chars) / (traces - n);
    const { written, trace } = trajectory(n === traces - 1 ? share : share * (0.2 + below(160) / 100), fault);
    const reward = fault === 'none' ? 1 : 0;
    write(`${trial_name}/agent/trajectory.json`, trace);
    write(
      `${trial_name}/verifier/test-stdout.txt`,
      `${lines(100, () => `Setting up lib${name()}`)}\n${pytest(!reward)}`,
    );
    write(`${trial_name}/result.json`, {
      task_name,
      trial_name,
      agent_info: { name: 'scripted', version: '1' },
      verifier_result: { rewards: { reward } },
      exception_info: null,
      started_at: trace.steps[0].timestamp,
      finished_at: trace.steps.at(-1).timestamp,
    });
    held.chars += written;
    held.steps += trace.steps.length;
    if (!reward) held.planted[fault] += 1;
  }
  write('result.json', { n_total_trials: traces });
  write('config.json', { job_name: 'scripted' });
  return held;
}
