import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Attributes,
  type Span as OtelSpan,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, NodeTracerProvider, type SpanExporter } from '@opentelemetry/sdk-trace-node';
import { addUsage, NO_USAGE, type Usage } from '../support/usage.js';
import { aheVersion } from '../support/version.js';
import type { Warn } from '../support/warning.js';
import type { Span } from './span.js';

const FLUSH_LIMIT_MS = 2_000;
const EXPORTERS = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
};

export type Protocol = keyof typeof EXPORTERS;

export interface SpanExport {
  root: ExportedSpan;
  /** Ends the root and sends what is left. False if that had to be given up. */
  close(): Promise<boolean>;
}

/** The SDK reads the endpoint, headers, sampler and batch sizes from the environment by itself. */
export async function startExporting(rootName: string, protocol: Protocol, warn: Warn): Promise<SpanExport> {
  const otlp = new (await EXPORTERS[protocol]()).OTLPTraceExporter();
  let hasLostSpans = false;
  const exporter: SpanExporter = {
    export: (spans, done) =>
      otlp.export(spans, (result) => {
        hasLostSpans ||= result.error !== undefined;
        done(result);
      }),
    shutdown: () => otlp.shutdown(),
  };
  const resource = defaultResource()
    .merge(resourceFromAttributes({ 'service.name': 'ahe', 'service.version': aheVersion() }))
    .merge(detectResources({ detectors: [envDetector] }));
  const provider = new NodeTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(exporter)] });
  const tracer = provider.getTracer('ahe', aheVersion());
  const root = new ExportedSpan(tracer, tracer.startSpan(rootName, { startTime: new Date(performance.timeOrigin) }));
  return {
    root,
    async close() {
      root.end();
      const flushed = provider.shutdown().then(
        () => true,
        () => false,
      );
      const isFlushed = await Promise.race([flushed, sleep(FLUSH_LIMIT_MS, false, { ref: false })]);
      if (hasLostSpans || !isFlushed)
        warn({
          code: 'collector_unreachable',
          message:
            'Some spans did not reach the collector. Check that it is up, and the OTEL_EXPORTER_OTLP_* variables.',
        });
      return isFlushed;
    },
  };
}

export class ExportedSpan implements Span {
  #total = NO_USAGE;

  constructor(
    private readonly tracer: Tracer,
    private readonly span: OtelSpan,
    private readonly parent?: ExportedSpan,
  ) {}

  child(name: string, attributes: Attributes): ExportedSpan {
    const kind = attributes['gen_ai.operation.name'] === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const span = this.tracer.startSpan(name, { kind, attributes }, trace.setSpan(ROOT_CONTEXT, this.span));
    return new ExportedSpan(this.tracer, span, this);
  }

  set(attributes: Attributes): void {
    this.span.setAttributes(attributes);
  }

  fail(type: string): void {
    this.span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR });
  }

  addUsage(usage: Usage): void {
    this.#total = addUsage(this.#total, usage);
    this.parent?.addUsage(usage);
  }

  end(): void {
    if (this.#total !== NO_USAGE) {
      const known = Object.entries(this.#total).flatMap(([key, value]) =>
        value === null ? [] : [[`ahe.usage.${key}`, value]],
      );
      this.set(Object.fromEntries(known));
    }
    this.span.end();
  }
}
