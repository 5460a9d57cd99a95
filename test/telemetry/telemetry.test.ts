import { expect, it, vi } from 'vitest';
import { startTelemetry, withSpan } from '../../src/telemetry/telemetry.js';

const { startExporting } = vi.hoisted(() => ({ startExporting: vi.fn() }));
vi.mock('../../src/telemetry/otlp.js', () => ({ startExporting }));

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector.invalid' };

async function outcomeOf(env: Record<string, string>) {
  startExporting.mockClear();
  const warnings: string[] = [];
  const telemetry = startTelemetry('eval', env, ({ message }) => warnings.push(message));
  for (const value of [1, 2]) expect(await withSpan('work', {}, async () => value)).toBe(value);
  await telemetry?.finish(0);
  return { protocols: startExporting.mock.calls.map(([, protocol]) => protocol), warnings };
}

it.each([
  [{}, []],
  [{ OTEL_SERVICE_NAME: 'evals', OTEL_EXPORTER_OTLP_ENDPOINT: ' ' }, []],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: 'TRUE' }, []],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: 'none' }, []],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: 'false' }, ['http/protobuf']],
  [{ OTEL_TRACES_EXPORTER: 'console, otlp' }, ['http/protobuf']],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'https://collector.invalid/v1/traces' }, ['http/protobuf']],
  [
    { ...ENDPOINT, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc', OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json' },
    ['http/json'],
  ],
])('reads %j as %j', async (env, protocols) => {
  expect(await outcomeOf(env)).toEqual({ protocols, warnings: [] });
});

it.each([
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'grpc'],
  ['OTEL_TRACES_EXPORTER', 'zipkin'],
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'collector.invalid:4318'],
])('warns once of %s=%s, and sends nothing', async (name, value) => {
  expect(await outcomeOf({ ...ENDPOINT, [name]: value })).toEqual({
    protocols: [],
    warnings: [expect.stringContaining(`No spans are sent: ${name} is`)],
  });
});
