import type { TaskVerifier } from '../../../dataset/task/step.js';
import { tryParseJson } from '../../../support/formats/lenient-json.js';
import { isRecord } from '../../../support/formats/schema.js';
import { redact } from '../../../support/secrets.js';
import { listSome, oneLine, shellQuote } from '../../../support/text/text.js';

const REWARD_BYTES = 65_536;
/** Starts each file in the output. Neither JSON nor a number can hold it. */
const SEPARATOR = '\x1e';

/** Words in the name of a value that is better when it is lower. */
const LOWER_IS_BETTER =
  /fail|error|\b(skip|miss|warning|violation|regression|incorrect|wrong|invalid|broken|false|timeout|timed out|issue|problem|mismatch|crash|bug|defect|fault|retries|attempt|pending|remaining|unresolved|penalt)|\b(loss|cost|time|seconds|secs?|ms|duration|latency|(exit|return) ?code)\b/;
const COUNT = /\b(total|count|num|number|n|steps|tokens)\b|\b(tests|cases|checks)\b.* |.* (tests|cases|checks)\b/;
const SCORE = /\b(score|reward|accuracy|rate|ratio|share|fraction)\b/;

export type Rewards = Record<string, number>;

/** Why the tests gave no reward that counts. */
type VerifierFaultCode = 'no_reward' | 'not_a_number' | 'ambiguous' | 'timed_out' | 'written_late';

/** `reward` is the one number that decides, and `rewards` all that the verifier gave. */
export type Reward =
  | { reward: number; rewards: Rewards; fault?: never; faultCode?: never }
  | { reward?: never; rewards?: never; fault: string; faultCode: VerifierFaultCode };

/** A shell command whose output `readReward` takes. */
export function printRewardFiles(folder: string): string {
  const print = `[ -f "$file" ] && { printf '\\036%s\\n' "$file"; head -c ${REWARD_BYTES} "$file"; }`;
  return `cd ${shellQuote(folder)} && for file in reward.json reward.txt; do ${print}; done`;
}

export function readReward(stdout: string, { rewardKey }: TaskVerifier, secrets: readonly string[]): Reward {
  const contentOf = (file: string) =>
    stdout
      .split(SEPARATOR)
      .find((part) => part.startsWith(`${file}\n`))
      ?.slice(file.length + 1);
  const [json, text] = [contentOf('reward.json'), contentOf('reward.txt')];
  const given = rewardsInJson(json ?? '');
  const names = Object.keys(given);
  const rewards = Object.fromEntries(
    Object.entries(given).filter((entry): entry is [string, number] => isNumber(entry[1])),
  );
  // Redacted before it is shortened, or the cut could leave half a key.
  const quote = (content: string) => oneLine(redact(content, secrets), 80);
  const noNumber = (file: string, content = ''): Reward => ({
    faultCode: 'not_a_number',
    fault: content.trim() ? `${file} holds no finite number: ${quote(content)}` : `${file} is empty`,
  });
  const lowestOf = (deciding: string[]): Reward => {
    const values = deciding.map((name) => given[name]);
    return values.length > 0 && values.every(isNumber)
      ? { reward: Math.min(...values), rewards }
      : noNumber('reward.json', json);
  };

  if (json === undefined && text === undefined)
    return { faultCode: 'no_reward', fault: 'the verifier wrote no reward' };
  if (json !== undefined && names.length === 0) return noNumber('reward.json', json);
  if (names.includes('reward')) return lowestOf(['reward']);
  const doubtful = names.filter((name) => !isScore(name, given[name]));
  if (names.length === 1 && doubtful.length === 0) return lowestOf(names);
  if (text !== undefined) {
    const reward = numberIn(text);
    return isNumber(reward) ? { reward, rewards: { ...rewards, reward } } : noNumber('reward.txt', text);
  }
  if (rewardKey !== undefined && names.includes(rewardKey)) return lowestOf([rewardKey]);
  // A task with several scores passes when it earns them all.
  if (doubtful.length === 0 || !Object.values(given).some(isNumber)) return lowestOf(names);
  const lack = rewardKey === undefined ? 'no "reward"' : `no "reward" or "${rewardKey}"`;
  const fault =
    `reward.json is ambiguous: it has ${lack}, and ${quote(listSome(doubtful))} may not be a score from 0 to 1. ` +
    'Name the value that decides as reward_key in ahe.yaml';
  return { faultCode: 'ambiguous', fault };
}

/** A count of 0 or 1 looks like a score, so the name has to tell them apart. */
function isScore(name: string, value: unknown): boolean {
  if (!isNumber(value)) return false;
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[\W_]+/g, ' ')
    .trim()
    .toLowerCase();
  return value >= 0 && value <= 1 && !LOWER_IS_BETTER.test(words) && (SCORE.test(words) || !COUNT.test(words));
}

function isNumber(value: unknown): value is number {
  return Number.isFinite(value);
}

function numberIn(content: string): number {
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(content.trim()) ? Number(content) : Number.NaN;
}

function rewardsInJson(content: string): Record<string, unknown> {
  const parsed = tryParseJson(content.trim());
  if (parsed === undefined) return {};
  return isRecord(parsed) ? parsed : { reward: parsed };
}
