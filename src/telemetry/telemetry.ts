// OpenTelemetry spans for commands, trials, agents and calls. Nothing is loaded or sent unless OTEL_* asks for it.

import { AsyncLocalStorage } from 'node:async_hooks';
import type { Attributes } from '@opentelemetry/api';
import type { EnvVariables } from '../support/env-variables.js';
import { EXIT } from '../support/errors.js';
import type { Warn } from '../support/warning.js';
import type { ExportedSpan, Protocol, SpanExport } from './otlp.js';
import type { Span } from './span.js';

export interface Telemetry {
  /** Ends the command's span and sends what is left. False if that had to be given up. */
  finish(exitCode: number): Promise<boolean>;
}

const UNRECORDED: Span = { set() {}, fail() {}, addUsage() {} };
const FAILED_EXITS: Record<number, string> = {
  [EXIT.badInput]: 'bad_input',
  [EXIT.infrastructure]: 'infrastructure',
  [EXIT.interrupted]: 'interrupted',
};

const enclosing = new AsyncLocalStorage<ExportedSpan>();
/** Set only while a command is traced. Its first call loads the SDK, so a command that runs no agent never does. */
let exporting: (() => Promise<SpanExport | undefined>) | undefined;

/** Traces this process's one command, if the standard variables ask for that. */
export function startTelemetry(command: string, env: EnvVariables, warn: Warn): Telemetry | undefined {
  if (!isWanted(env)) return undefined;
  let started: Promise<SpanExport | undefined> | undefined;
  const start = async () => {
    const protocol = protocolOf(env, (fault) =>
      warn({ code: 'telemetry_misconfigured', message: `No spans are sent: ${fault}` }),
    );
    return protocol && (await import('./otlp.js')).startExporting(`ahe ${command}`, protocol, warn);
  };
  exporting = () => (started ??= start());
  return {
    async finish(exitCode) {
      exporting = undefined;
      const live = await started;
      if (!live) return true;
      live.root.set({ 'process.exit.code': exitCode });
      if (FAILED_EXITS[exitCode]) live.root.fail(FAILED_EXITS[exitCode]);
      return live.close();
    },
  };
}

export async function describeCommand(attributes: Attributes): Promise<void> {
  (await exporting?.())?.root.set(attributes);
}

/** Runs `work` in a span below the enclosing one. With tracing off, it only runs `work`. */
export function withSpan<T>(name: string, attributes: Attributes, work: (span: Span) => Promise<T>): Promise<T> {
  if (!exporting) return work(UNRECORDED);
  return exporting().then(async (live) => {
    if (!live) return work(UNRECORDED);
    const span = (enclosing.getStore() ?? live.root).child(name, attributes);
    try {
      return await enclosing.run(span, work, span);
    } catch (error) {
      span.fail(typeOf(error));
      throw error;
    } finally {
      span.end();
    }
  });
}

/** A `withSpan` whose parent is the span that encloses this call, for work that is called back from elsewhere. */
export function spansBelowHere(): typeof withSpan {
  const parent = enclosing.getStore();
  return parent ? (name, attributes, work) => enclosing.run(parent, () => withSpan(name, attributes, work)) : withSpan;
}

function typeOf(error: unknown): string {
  if (!(error instanceof Error)) return '_OTHER';
  if ('kind' in error && typeof error.kind === 'string') return error.kind;
  return error.name === 'Error' ? error.constructor.name : error.name;
}

function isWanted(env: EnvVariables): boolean {
  const exporters = exportersOf(env);
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true' || exporters.includes('none')) return false;
  return exporters.length > 0 || otlpSetting(env, 'ENDPOINT') !== undefined;
}

function exportersOf(env: EnvVariables): string[] {
  return env.OTEL_TRACES_EXPORTER?.toLowerCase().match(/[^\s,]+/g) ?? [];
}

/** The variable for traces beats the one for all signals, and an empty one counts as unset. */
function otlpSetting(env: EnvVariables, suffix: string): { name: string; value: string } | undefined {
  return [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`]
    .map((name) => ({ name, value: env[name]?.trim() ?? '' }))
    .find(({ value }) => value !== '');
}

function protocolOf(env: EnvVariables, refuse: (fault: string) => void): Protocol | undefined {
  const exporters = exportersOf(env);
  const endpoint = otlpSetting(env, 'ENDPOINT');
  const { name, value = 'http/protobuf' } = otlpSetting(env, 'PROTOCOL') ?? {};
  if (exporters.length > 0 && !exporters.includes('otlp')) {
    refuse(`OTEL_TRACES_EXPORTER is ${exporters.join(',')}, and ahe has only otlp. Set it to otlp or none.`);
  } else if (value !== 'http/protobuf' && value !== 'http/json') {
    refuse(`${name} is ${value}. Set it to http/protobuf or http/json, and use the collector's HTTP port (4318).`);
  } else if (endpoint && !(/^https?:\/\//i.test(endpoint.value) && URL.canParse(endpoint.value))) {
    // The SDK would send to its default address instead.
    refuse(`${endpoint.name} is not an HTTP URL. Write it like http://localhost:4318.`);
  } else return value;
  return undefined;
}
