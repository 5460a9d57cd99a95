import type { Config } from '../../../config/config.js';
import { unpricedModel } from '../../../config/models/models.js';
import { CallReport } from '../../../model/call-report.js';
import { ModelError, type ModelMessage } from '../../../model/model.js';
import type { CommandContext } from '../../../run/context.js';
import { openDebugger } from '../../../run/standalone-debugger.js';
import { renderPrompt } from '../../../support/assets.js';
import { BudgetSpent, InfrastructureError } from '../../../support/errors.js';
import { scrub } from '../../../support/secrets.js';
import { bullets, clip, count, fenced, oneLine } from '../../../support/text/text.js';
import { totalTokens, type Usage } from '../../../support/usage.js';
import { Rejection } from '../rejection.js';
import { patchOf } from '../repository/commit-files.js';
import {
  decidingTestsOf,
  type InstructionInput,
  type InstructionWriter,
  leaksIn,
  withNeededNames,
} from './instruction.js';

const DEFAULT_USD = 10;
/** For a model with no price. */
const MAX_INSTRUCTION_TOKENS = 2_000_000;
const ATTEMPTS = 2;
/** A model that is shown only a part of the tests cannot be fair to them, so a longer request is not made at all. */
const REQUEST_CHARS = 120_000;
const CONTEXT_LINES = 8;
const LOG_CHARS = 5000;

export function hasModel(config: Config): boolean {
  return Boolean(config.debugger?.model?.name ?? config.model?.name);
}

/** The debugger's model writes instructions. What it spends is logged in `dir`, so the cap holds across a resume. */
export async function modelWriter(command: CommandContext, dir: string, budgetUsd: number | undefined) {
  const usd = budgetUsd ?? (unpricedModel(command.config, 'debugger') ? undefined : DEFAULT_USD);
  const config = { ...command.config, budget: { usd } };
  const { setting, spent } = await openDebugger({ ...command, config }, dir, 'commit messages are the instructions');
  const { model, emit } = setting;
  const cap = usd === undefined ? count(MAX_INSTRUCTION_TOKENS, 'token') : `$${usd.toFixed(2)}`;

  const ask = async (messages: ModelMessage[], signal: AbortSignal) => {
    if (usd === undefined && totalTokens(spent()) >= MAX_INSTRUCTION_TOKENS)
      throw new BudgetSpent(`Instructions have taken ${cap}. Run the same command to go on.`);
    const options = new CallReport({ role: 'debugger', emit }).options(AbortSignal.any([signal, setting.signal]));
    return model.complete({ system: renderPrompt('mine/system'), messages, tools: [] }, options).catch((error) => {
      if (!(error instanceof ModelError)) throw error;
      if (error.kind === 'context_length') throw new Rejection('too_large', error.message);
      if (error.kind === 'refused') throw new Rejection('unfair', error.message);
      throw new InfrastructureError(
        `The model wrote no instruction: ${error.message}\nRun the same command to go on, or add --no-model.`,
      );
    });
  };

  const writer: InstructionWriter & { cap: string; spent(): Usage } = {
    name: model.name,
    cap,
    spent,
    async write(input, signal) {
      const request = requestFor(input);
      if (request.length > REQUEST_CHARS)
        throw new Rejection('too_large', 'Its diff is too long to show a model whole.');
      const messages: ModelMessage[] = [{ role: 'user', content: scrub(request, config.secrets) }];
      for (let attempt = 1; ; attempt += 1) {
        const { message } = await ask(messages, signal);
        const unfair = /<unfair>([\s\S]*?)<\/unfair>/.exec(message.content)?.[1];
        const written = /<instruction>([\s\S]*)<\/instruction>/.exec(message.content)?.[1]?.trim();
        if (unfair && !written) throw new Rejection('unfair', oneLine(unfair, 500));
        const instruction = written && withNeededNames(written, input);
        const leaks = instruction ? leaksIn(instruction, input) : [];
        if (instruction && leaks.length === 0) return instruction;
        if (attempt === ATTEMPTS)
          throw instruction
            ? new Rejection('instruction_leaks_fix', leaks[0])
            : new Rejection('unfair', 'The reply held no instruction.');
        const content = instruction
          ? renderPrompt('mine/leaks', { leaks: bullets(leaks) })
          : renderPrompt('mine/format');
        messages.push(message, { role: 'user', content });
      }
    },
  };
  return writer;
}

function requestFor(input: InstructionInput): string {
  const { candidate, message, before, after, fix, validation, testPaths } = input;
  const tests = decidingTestsOf(input);
  // Durations and temporary paths would make a resumed request differ, and be paid for again.
  const log = validation.failureLog.replace(/[\d.]+ ?m?s\b|duration_ms.*|\/tmp\/\S+|0x[\da-f]+/g, '');
  return renderPrompt('mine/request', {
    message:
      candidate.origin === 'injected' ? 'None: the bug was put into working code.' : fenced(clip(message, LOG_CHARS)),
    fix: fenced(patchOf(before, after, fix.paths, CONTEXT_LINES), 'diff'),
    tests: fenced(patchOf(before, after, testPaths, CONTEXT_LINES), 'diff'),
    deciding: fenced(tests.join('\n') || 'Only the exit code of the test command is known.'),
    log: fenced(clip(log, LOG_CHARS)),
    needed: fenced(fix.needed.join('\n') || 'None was found.'),
  });
}
