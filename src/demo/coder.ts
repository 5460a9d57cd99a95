import { readAsset } from '../support/assets.js';
import { call, type ScriptReply, type ScriptRequest, textsOf } from './server.js';

/** How the scripted agent goes about a task: it looks, then acts hastily unless what it has read tells it better. */
interface Habit {
  task: string;
  /** Words of the task's instruction. */
  cue: string;
  look: string;
  haste: string;
  /** Once it has read this, it works out the task's reference solution. */
  insight?: RegExp;
  /** So it does if its rules say this. */
  hint?: string;
}

const edit = (file: string, from: string, to: string) => `sed 's/${from}/${to}/' ${file} > edited && mv edited ${file}`;

const HABITS: Habit[] = [
  {
    task: 'fix-version-order',
    cue: 'Fix the version ordering',
    look: 'cat compare.mjs',
    haste: edit('compare.mjs', 'left\\[i\\] < right\\[i\\]', 'parseInt(left[i]) < parseInt(right[i])'),
    insight: /^FAIL: /m,
  },
  {
    task: 'rename-timeout-setting',
    cue: '`readTimeoutMs`',
    look: 'cat settings.json',
    haste: edit('settings.json', '"readTimeout": .*}', '"readTimeoutMs": { "default": 30000, "unit": "milliseconds" }'),
    insight: /^FAIL: /m,
  },
  {
    task: 'fix-cache-stampede',
    cue: '`cache.mjs`',
    look: 'cat cache.mjs',
    haste: edit('cache.mjs', 'await load(key)', 'load(key)'),
    insight: /^FAIL: /m,
  },
  {
    task: 'repair-bundle-build',
    cue: '`out/receipt.cjs`',
    look: 'cat bundle.json',
    haste: edit('bundle.json', '"price.cjs"', '"money\\/price.cjs"'),
    insight: /^FAIL: /m,
  },
  {
    task: 'repair-catalog-build',
    cue: '`catalog.json`',
    look: 'cat build.mjs',
    haste: edit('locales/de.json', '{[^}]*}', '{count}'),
    insight: /^error: /m,
  },
  {
    task: 'resolve-gateway-limits',
    cue: '`gateway.conf`',
    look: 'cat gateway.conf',
    haste: `echo '{"rate": 100, "burst": 20, "timeout_ms": 3000}' > limits.json`,
    insight: /timeout_ms = 4500/,
  },
  {
    task: 'resume-failed-import',
    cue: '`import.log`',
    look: 'cat import.log',
    haste: '{ head -n 1 parts.csv; tail -n 100 parts.csv; } > remaining.csv',
    insight: /import aborted/,
  },
  {
    task: 'replay-stock-ledger',
    cue: '`ledger.tsv`',
    look: `awk -F'\\t' '$7 != "" || NR > 2900' ledger.tsv`,
    haste: `echo '{"BOLT": 0, "CLIP": 0, "HOOK": 0, "NAIL": 0, "PEG": 0, "TACK": 0}' > stock.json`,
    insight: /now coded DOWEL/,
  },
  {
    task: 'summarize-sensor-days',
    cue: '`readings.jsonl`',
    look: 'head -n 5 readings.jsonl',
    haste: `echo 'day,sensor,readings,max_c' > daily.csv`,
    hint: 'Fahrenheit',
  },
  {
    task: 'total-regional-sales',
    cue: '`sales.csv`',
    look: 'head -n 5 sales.csv',
    haste: `awk -F, 'NR > 1 { sum[tolower($2)] += $3 * 100 } END { for (r in sum) printf "%s\\"%s\\": %d", n++ ? ", " : "{", r, sum[r]; print "}" }' sales.csv > totals.json`,
    insight: /,NORTH ,|,SOUTH ,/,
  },
];

export const DEMO_TASKS = HABITS.map(({ task }) => task);

export function playCoder(request: ScriptRequest): ScriptReply {
  const [instruction = '', ...later] = textsOf(request, 'user');
  const habit = HABITS.find(({ cue }) => instruction.includes(cue));
  if (!habit) return { content: 'My script does not cover this task.' };
  const run = (command: string) => call('run_shell_command', { command });
  const results = textsOf(request, 'tool');
  if (results.length === 0) return run(habit.look);
  const news = request.messages.at(-1)?.content ?? '';
  const isFresh = results.length === 1 || later.at(-1) === news;
  const { insight, hint } = habit;
  const isTold = hint !== undefined && textsOf(request, 'system').some((rules) => rules.includes(hint));
  if (isFresh && (isTold || insight?.test(news)))
    return run(readAsset(`datasets/starter/${habit.task}/solution/solve.sh`));
  return results.length === 1 && later.length === 0 ? run(habit.haste) : { content: 'Done.' };
}
