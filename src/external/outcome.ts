import { type AgentEnding, AgentStop, endingForModelError } from '../agent/loop/ending.js';
import type { ExternalAgent } from '../config/agent.js';
import { ModelError } from '../model/model.js';
import { KILLED, SandboxError, type SandboxExecResult } from '../sandbox/sandbox.js';
import { clip, oneLine, printable } from '../support/text/text.js';
import type { Recorder } from '../trace/recorder.js';
import { UnsupportedRequest } from './gateway/unsupported.js';

const LOGGED_CHARS = 20_000;
const TRACED_CHARS = 4_000;
const QUOTED_CHARS = 300;
const CANNOT_START = [126, 127];

/** All that is known of how an agent's process ended. */
export interface ProcessOutcome {
  exit?: Pick<SandboxExecResult, 'stdout' | 'stderr' | 'exitCode'>;
  /** Why ahe killed it, if it did. */
  stoppedBy?: unknown;
  /** The last model call's, if that failed. */
  modelFailure?: unknown;
  calledModel: boolean;
}

/** Throws what was not the agent's doing, so that it is never scored. */
export function endingOfProcess(
  agent: ExternalAgent,
  { exit, stoppedBy, modelFailure, calledModel }: ProcessOutcome,
): AgentEnding {
  const stopEnding = endingForModelError(stoppedBy);
  if (stopEnding) return stopEnding;
  if (stoppedBy !== undefined && !(stoppedBy instanceof AgentStop)) throw stoppedBy;
  if (modelFailure instanceof UnsupportedRequest && (!modelFailure.isProbe || exit?.exitCode !== 0)) throw modelFailure;
  const failure = modelFailure instanceof ModelError ? modelFailure : undefined;
  // An agent may swallow an outage, or retry until its limits are spent.
  if (failure?.kind === 'unavailable') throw failure;
  if (stoppedBy) return { kind: stoppedBy.kind, detail: stoppedBy.message };
  const ending = endingForModelError(failure);
  if (ending) return ending;
  const isCommand = agent.name === 'command';
  // A CLI also exits with 0 when a hook has blocked its instruction.
  if (!exit || (exit.exitCode === 0 && (calledModel || isCommand))) return { kind: 'finished' };
  if (failure) throw failure;

  const exited = `${isCommand ? "the agent's command" : agent.name} exited with code ${exit.exitCode}`;
  const output = [exit.stderr, exit.stdout].map(endOfOutput).filter(Boolean).join(' ');
  const quote = output ? `: ${output}` : '';
  if (calledModel || (isCommand && !CANNOT_START.includes(exit.exitCode)))
    return { kind: 'finished', detail: `${exited}${quote}` };
  if (exit.exitCode === KILLED)
    throw new SandboxError(`${agent.name} was killed as it started. The task's memory_mb may be too low for it.`);
  return { kind: 'harness_crash', detail: `${exited} before any model call${quote}` };
}

/** The debugger reads the trace, so what an agent printed as it failed goes there too. */
export function recordOutput({ exit, stoppedBy }: ProcessOutcome, recorder: Recorder): void {
  if (!exit) return;
  const streams = (['stdout', 'stderr'] as const).filter((name) => exit[name].trim());
  const shown = (limit: number) => streams.map((name) => `${name}:\n${printable(clip(exit[name].trimEnd(), limit))}`);
  for (const text of shown(LOGGED_CHARS)) recorder.log(`the agent's ${text}`);
  if (exit.exitCode !== 0 && stoppedBy === undefined)
    recorder.message('system', [`The agent exited with code ${exit.exitCode}.`, ...shown(TRACED_CHARS)].join('\n\n'));
}

function endOfOutput(output: string): string {
  const line = oneLine(output);
  return line.length <= QUOTED_CHARS ? line : `…${line.slice(-QUOTED_CHARS).toWellFormed()}`;
}
