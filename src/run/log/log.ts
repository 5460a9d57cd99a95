// A run's events.jsonl, which is the record of its spending and progress. This file adds it up, and writer.ts writes it.

import { closeSync, existsSync, fstatSync, openSync, readFileSync, readSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Config } from '../../config/config.js';
import { priceFor } from '../../config/models/models.js';
import { isTry } from '../../evaluation/store/tries.js';
import type { Price } from '../../model/model.js';
import { dollarsFor } from '../../model/usage/price.js';
import { ROLES, type Role } from '../../support/events.js';
import { sha256 } from '../../support/files/files.js';
import { addUsage, NO_USAGE, type Usage } from '../../support/usage.js';
import { type Spending, trialsCounted } from '../budget/spending.js';
import { emptyActivity, type RunActivity, recordActivity } from './activity.js';
import { type CallStarted, type LoggedEvent, parseEvent, type TrialScored } from './events.js';

/** What the log adds up to. Plain JSON, so that a checkpoint can hold it. */
export interface LogTotals {
  spending: Spending;
  /** In dollars. */
  costliestCall: Record<Role, number>;
  activity: RunActivity;
  /** The most trials that the latest process expected the run to have in the end, tries aside. */
  plannedTrials?: number;
  lastAt?: string;
  isPaused?: boolean;
  /** Begun by the latest process, and not settled. */
  openCalls: Record<number, CallStarted>;
  openTrials: TrialScored[];
}

/** The totals of the log's first `offset` bytes, which end with a whole line. */
interface Checkpoint {
  offset: number;
  totals: LogTotals;
}

/** Raise it when `LogTotals` or the way to add them up changes. Older checkpoints are then ignored. */
const CHECKPOINT_VERSION = 5;
const CHECKSUMMED_BYTES = 4096;
const CHUNK_BYTES = 1 << 19;
const NEWLINE = 0x0a;

export const eventLogPath = (runDir: string) => path.join(runDir, 'events.jsonl');
const checkpointPath = (runDir: string) => path.join(runDir, 'events.cache');

export async function readSpending(runDir: string, config?: Config): Promise<Spending> {
  return readLog(runDir, config).spending;
}

/** With a `config`, tokens that were spent before a price was set are counted at its prices. */
export function readLog(runDir: string, config?: Config): LogTotals {
  if (!existsSync(eventLogPath(runDir))) return emptyTotals();
  const { totals, lastLine } = withOpenLog(runDir, (log) => readSinceCheckpoint(runDir, log));
  addLine(totals, lastLine);
  const { usage } = totals.spending;
  if (config) for (const role of ROLES) usage[role] = withPrice(usage[role], priceFor(config, role));
  return totals;
}

/** Spares later readers the log so far. Only a cache: one that is lost, torn or out of step is ignored. */
export function saveCheckpoint(runDir: string): void {
  withOpenLog(runDir, (log) => {
    const { offset, totals } = readSinceCheckpoint(runDir, log);
    const body = JSON.stringify({ offset, totals });
    writeFileSync(checkpointPath(runDir), `${checksumOf(body, log, offset)}\n${body}\n`);
  });
}

export function withPrice(usage: Usage, price: Price | undefined): Usage {
  if (usage.cost_usd !== null || !price) return usage;
  const {
    input_tokens: input,
    cached_tokens: cached,
    cache_write_tokens: cacheWrite = 0,
    output_tokens: output,
  } = usage;
  return { ...usage, cost_usd: dollarsFor({ input, cached, cacheWrite, output }, price) };
}

function emptyTotals(): LogTotals {
  const spending = { usage: { agent: NO_USAGE, debugger: NO_USAGE, evolver: NO_USAGE }, trials: 0, minutes: 0 };
  const costliestCall = { agent: 0, debugger: 0, evolver: 0 };
  return { spending, costliestCall, activity: emptyActivity(), openCalls: {}, openTrials: [] };
}

function addLine(totals: LogTotals, line: string): void {
  const event = parseEvent(line);
  if (!event) return;
  recordSpending(totals, event);
  recordActivity(totals.activity, event);
  totals.lastAt = event.time;
}

function recordSpending(totals: LogTotals, event: LoggedEvent): void {
  const { spending, costliestCall, openCalls, lastAt } = totals;
  if (lastAt && !totals.isPaused && event.type !== 'run_opened')
    spending.minutes += Math.max(0, Date.parse(event.time) - Date.parse(lastAt)) / 60_000;
  switch (event.type) {
    case 'run_opened':
      totals.openCalls = {};
      totals.openTrials = [];
      totals.isPaused = false;
      break;
    case 'plan':
      totals.plannedTrials = trialsCounted(spending, true) + event.rollouts;
      break;
    case 'provider_outage':
      totals.isPaused = event.is_down;
      break;
    case 'call_started':
      openCalls[event.call] = event;
      break;
    case 'call_ended':
      delete openCalls[event.call];
      break;
    case 'usage':
      spending.usage[event.role] = addUsage(spending.usage[event.role], event.usage);
      costliestCall[event.role] = Math.max(costliestCall[event.role], event.usage.cost_usd ?? 0);
      if (typeof event.call === 'number') delete openCalls[event.call];
      break;
    case 'trial_scored':
      totals.openTrials.push(event);
      break;
    case 'trial_withdrawn':
      countTrial(spending, event, -1);
      break;
    case 'command_finished':
      spending.commands = (spending.commands ?? 0) + 1;
      break;
    case 'trial_finished':
      if (event.status !== 'error') countTrial(spending, event, 1);
      totals.openTrials = totals.openTrials.filter(
        ({ harness, task, n }) => harness !== event.harness || task !== event.task || n !== event.n,
      );
      break;
  }
}

function countTrial(spending: Spending, trial: { harness: string }, change: 1 | -1): void {
  spending.trials += change;
  if (isTry(trial)) spending.tries = (spending.tries ?? 0) + change;
}

/** Adds up the whole lines after the checkpoint. `lastLine` has no end yet, and may still grow. */
function readSinceCheckpoint(runDir: string, log: number): Checkpoint & { lastLine: string } {
  let { offset, totals } = readCheckpoint(runDir, log) ?? { offset: 0, totals: emptyTotals() };
  const { size } = fstatSync(log);
  for (let wanted = CHUNK_BYTES; ; ) {
    const chunk = bytesAt(log, offset, Math.min(wanted, Math.max(0, size - offset)));
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    for (const line of chunk.toString('utf8', 0, end).split('\n').slice(0, -1)) addLine(totals, line);
    offset += end;
    if (chunk.length < wanted) return { offset, totals, lastLine: chunk.toString('utf8', end) };
    wanted = end === 0 ? wanted * 2 : CHUNK_BYTES;
  }
}

function readCheckpoint(runDir: string, log: number): Checkpoint | undefined {
  try {
    const [checksum, body = ''] = readFileSync(checkpointPath(runDir), 'utf8').split('\n');
    const checkpoint: Checkpoint = JSON.parse(body);
    return checksum === checksumOf(body, log, checkpoint.offset) ? checkpoint : undefined;
  } catch {
    return undefined;
  }
}

/** Ties a checkpoint to the bytes before its offset, so that it is void once the log is cut short or replaced. */
function checksumOf(body: string, log: number, offset: number): string {
  const start = Math.max(0, offset - CHECKSUMMED_BYTES);
  return sha256(Buffer.concat([Buffer.from(`${CHECKPOINT_VERSION}${body}`), bytesAt(log, start, offset - start)]));
}

function bytesAt(log: number, position: number, most: number): Buffer {
  const buffer = Buffer.allocUnsafe(most);
  return buffer.subarray(0, readSync(log, buffer, 0, most, position));
}

function withOpenLog<T>(runDir: string, read: (log: number) => T): T {
  const log = openSync(eventLogPath(runDir), 'r');
  try {
    return read(log);
  } finally {
    closeSync(log);
  }
}
