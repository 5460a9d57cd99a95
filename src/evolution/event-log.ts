import { appendFileSync, createReadStream, existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import path from 'node:path';
import { createInterface } from 'node:readline';
import type { Config } from '../config/config.js';
import { priceFor } from '../config/models.js';
import { dollarsFor } from '../model/metering.js';
import type { Price } from '../model/model.js';
import { type AheEvent, type Emit, ROLES, type Role } from '../support/events.js';
import { FORMAT_VERSION } from '../support/files.js';
import { redact } from '../support/secrets.js';
import { addUsage, NO_USAGE, type Usage } from '../support/usage.js';

/** All that a run has spent, including on trials that were interrupted or retried. */
export interface Spending {
  usage: Record<Role, Usage>;
  /** Those that were scored. One that ends in an error is bought again, and an outage must not use up a budget. */
  trials: number;
  /** While a process was at work on it. */
  minutes: number;
}

const logIn = (runDir: string) => path.join(runDir, 'events.jsonl');

/** Appends at once, so that money spent is on disk before anything else happens. */
export async function openEventLog(runDir: string, secrets: readonly string[]): Promise<Emit> {
  const file = logIn(runDir);
  await endLastLine(file);
  return (event) => {
    const line = JSON.stringify({ format_version: FORMAT_VERSION, time: new Date().toISOString(), ...event });
    appendFileSync(file, `${redact(line, secrets)}\n`);
  };
}

/** With a `config`, tokens that were spent before a price was set are counted at its prices. */
export async function readSpending(runDir: string, config?: Config): Promise<Spending> {
  const spending = { usage: { agent: NO_USAGE, debugger: NO_USAGE, evolver: NO_USAGE }, trials: 0, minutes: 0 };
  if (!existsSync(logIn(runDir))) return spending;
  let lastTime = Number.POSITIVE_INFINITY;
  for await (const line of createInterface({ input: createReadStream(logIn(runDir)) })) {
    const event = parseUnlessTorn(line);
    if (!event) continue;
    if (event.type === 'usage') spending.usage[event.role] = addUsage(spending.usage[event.role], event.usage);
    if (event.type === 'trial_finished' && event.status !== 'error') spending.trials += 1;
    const time = Date.parse(event.time);
    if (event.type !== 'run_opened' && time > lastTime) spending.minutes += (time - lastTime) / 60_000;
    lastTime = time;
  }
  if (config) for (const role of ROLES) spending.usage[role] = priced(spending.usage[role], priceFor(config, role));
  return spending;
}

function priced(usage: Usage, price: Price | undefined): Usage {
  if (usage.cost_usd !== null || !price) return usage;
  const { input_tokens: input, cached_tokens: cached, output_tokens: output } = usage;
  return { ...usage, cost_usd: dollarsFor({ input, cached, cacheWrite: 0, output }, price) };
}

function parseUnlessTorn(line: string): (AheEvent & { time: string }) | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** A process that was killed may have left half a line, which must not spoil the next. */
async function endLastLine(file: string): Promise<void> {
  const log = await open(file, 'a+');
  try {
    const { size } = await log.stat();
    if (size === 0) return;
    const { buffer } = await log.read(Buffer.alloc(1), 0, 1, size - 1);
    if (buffer.toString() !== '\n') await log.write('\n');
  } finally {
    await log.close();
  }
}
