import { readAsset } from '../support/assets.js';
import { callTool, type ScriptReply, type ScriptRequest, textsOf } from './scripted-model.js';

/** How the scripted agent goes about a task: it looks, then acts hastily unless what it has read tells it better. */
interface TaskScript {
  task: string;
  /** Words of the task's instruction. */
  instructionText: string;
  firstCommand: string;
  hastyCommand: string;
  /** Once it has read this, it works out the task's reference solution. */
  revealingOutput?: RegExp;
  /** So it does if its rules say this. */
  revealingRule?: string;
}

const edit = (file: string, from: string, to: string) => `sed 's/${from}/${to}/' ${file} > edited && mv edited ${file}`;

const TASK_SCRIPTS: TaskScript[] = [
  {
    task: 'fix-version-order',
    instructionText: 'Fix the version ordering',
    firstCommand: 'cat compare.mjs',
    hastyCommand: edit('compare.mjs', 'left\\[i\\] < right\\[i\\]', 'parseInt(left[i]) < parseInt(right[i])'),
    revealingOutput: /^FAIL: /m,
  },
  {
    task: 'rename-timeout-setting',
    instructionText: '`readTimeoutMs`',
    firstCommand: 'cat settings.json',
    hastyCommand: edit(
      'settings.json',
      '"readTimeout": .*}',
      '"readTimeoutMs": { "default": 30000, "unit": "milliseconds" }',
    ),
    revealingOutput: /^FAIL: /m,
  },
  {
    task: 'fix-cache-stampede',
    instructionText: '`cache.mjs`',
    firstCommand: 'cat cache.mjs',
    hastyCommand: edit('cache.mjs', 'await load(key)', 'load(key)'),
    revealingOutput: /^FAIL: /m,
  },
  {
    task: 'repair-bundle-build',
    instructionText: '`out/receipt.cjs`',
    firstCommand: 'cat bundle.json',
    hastyCommand: edit('bundle.json', '"price.cjs"', '"money\\/price.cjs"'),
    revealingOutput: /^FAIL: /m,
  },
  {
    task: 'repair-catalog-build',
    instructionText: '`catalog.json`',
    firstCommand: 'cat build.mjs',
    hastyCommand: edit('locales/de.json', '{[^}]*}', '{count}'),
    revealingOutput: /^error: /m,
  },
  {
    task: 'resolve-gateway-limits',
    instructionText: '`gateway.conf`',
    firstCommand: 'cat gateway.conf',
    hastyCommand: `echo '{"rate": 100, "burst": 20, "timeout_ms": 3000}' > limits.json`,
    revealingOutput: /timeout_ms = 4500/,
  },
  {
    task: 'resume-failed-import',
    instructionText: '`import.log`',
    firstCommand: 'cat import.log',
    hastyCommand: '{ head -n 1 parts.csv; tail -n 100 parts.csv; } > remaining.csv',
    revealingOutput: /import aborted/,
  },
  {
    task: 'replay-stock-ledger',
    instructionText: '`ledger.tsv`',
    firstCommand: `awk -F'\\t' '$7 != "" || NR > 2900' ledger.tsv`,
    hastyCommand: `echo '{"BOLT": 0, "CLIP": 0, "HOOK": 0, "NAIL": 0, "PEG": 0, "TACK": 0}' > stock.json`,
    revealingOutput: /now coded DOWEL/,
  },
  {
    task: 'summarize-sensor-days',
    instructionText: '`readings.jsonl`',
    firstCommand: 'head -n 5 readings.jsonl',
    hastyCommand: `echo 'day,sensor,readings,max_c' > daily.csv`,
    revealingRule: 'Fahrenheit',
  },
  {
    task: 'total-regional-sales',
    instructionText: '`sales.csv`',
    firstCommand: 'head -n 5 sales.csv',
    hastyCommand: `awk -F, 'NR > 1 { sum[tolower($2)] += $3 * 100 } END { for (r in sum) printf "%s\\"%s\\": %d", n++ ? ", " : "{", r, sum[r]; print "}" }' sales.csv > totals.json`,
    revealingOutput: /,NORTH ,|,SOUTH ,/,
  },
];

export const DEMO_TASKS = TASK_SCRIPTS.map(({ task }) => task);

export function replyAsAgent(request: ScriptRequest): ScriptReply {
  const [instruction = '', ...later] = textsOf(request, 'user');
  const script = TASK_SCRIPTS.find(({ instructionText }) => instruction.includes(instructionText));
  if (!script) return { content: 'My script does not cover this task.' };
  const run = (command: string) => callTool('run_shell_command', { command });
  const results = textsOf(request, 'tool');
  if (results.length === 0) return run(script.firstCommand);
  const latest = request.messages.at(-1)?.content ?? '';
  const isFresh = results.length === 1 || later.at(-1) === latest;
  const { revealingOutput, revealingRule } = script;
  const isTold =
    revealingRule !== undefined && textsOf(request, 'system').some((rules) => rules.includes(revealingRule));
  if (isFresh && (isTold || revealingOutput?.test(latest)))
    return run(readAsset(`datasets/starter/${script.task}/solution/solve.sh`));
  return results.length === 1 && later.length === 0 ? run(script.hastyCommand) : { content: 'Done.' };
}
