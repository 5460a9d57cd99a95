// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are the first bytes of binary files.
import path from 'node:path';
import type { FileFault } from '../../support/files/file-fault.js';
import { asObject, asObjects, asString, type JsonObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { traceFault } from '../files/files.js';

/** A kind of file that holds traces, and that ahe does not read. Such a file is sound, and is never called damaged. */
export interface UnsupportedFormat {
  /** Follows "it is". */
  title: string;
  /** How to turn it into something that ahe reads. */
  advice: string;
  /** Tested on its whole path. */
  fileName?: RegExp;
  /** Its first bytes, read as Latin-1. */
  opening?: RegExp;
  /** By the first object in it. */
  recognises?(value: JsonObject, file: string): boolean;
}

const JQ_ADVICE =
  "Convert it with a `jq` program from ahe's examples/trace-converters, as docs/reference/traces.md shows.";

const UNSUPPORTED_FORMATS: readonly UnsupportedFormat[] = [
  {
    title: 'an Inspect .eval log',
    advice: 'Run `inspect log convert FILE --to json --output-dir DIR`, and analyze DIR.',
    fileName: /\.eval$/i,
    // The name of a zip archive's first member starts at its byte 30.
    opening: /^PK.{28}(_journal\/start|header)\.json/s,
  },
  {
    title: "OpenCode's SQLite database",
    advice: 'Find a session with `opencode session list`, and save it with `opencode export ID > ID.json`.',
    fileName: /\/opencode([.-][\w.-]+)?\.db$/,
  },
  {
    title: "an OpenCode export with OpenCode's messages before it",
    advice: 'Delete what comes before the first `{`, or export it again without `2>&1`.',
    opening: /^Exporting session/,
  },
  {
    title: "Gemini CLI's summary of a run",
    advice: 'Analyze the session in ~/.gemini/tmp/PROJECT/chats/, or run it with `--output-format stream-json`.',
    recognises: (value) => !value.type && 'response' in value && isRecord(asObject(value.stats).models),
  },
  {
    title: "Claude Code's summary of a run",
    advice: 'Analyze the session in ~/.claude/projects/, or run it with `--output-format stream-json --verbose`.',
    recognises: (value) => value.type === 'result' && 'total_cost_usd' in value,
  },
  {
    title: "Terminal-Bench 1's record of results",
    advice: "It has no steps. Analyze the agent's own logs in agent-logs/, or run the tasks with Harbor.",
    recognises: (value) =>
      [value, ...asObjects(value.results)].some((each) => each.trial_name && 'is_resolved' in each),
  },
  {
    title: "Aider's history",
    advice:
      'Aider has no JSON export. Run it as a `command` agent, and ahe records its traces (docs/guides/external-agents.md).',
    fileName: /\/\.aider\.(chat\.history\.md|llm\.history)$/,
    opening: /^\s*# aider chat started at /,
  },
  {
    title: 'a Qwen Code session',
    advice: JQ_ADVICE,
    recognises: ({ sessionId, message, systemPayload }) =>
      Boolean(sessionId && (asObject(message).parts || systemPayload)),
  },
  {
    title: 'a Copilot CLI session',
    advice: JQ_ADVICE,
    recognises: ({ type, data }) => type === 'session.start' && isRecord(data),
  },
  {
    title: 'a Droid session',
    advice: JQ_ADVICE,
    recognises: ({ type, id, title }) => Boolean(type === 'session_start' && id && title),
  },
  {
    title: 'a ShareGPT conversation',
    advice: JQ_ADVICE,
    recognises: ({ conversations }) => asObjects(conversations).some((turn) => turn.from && 'value' in turn),
  },
  {
    title: 'a pi session',
    advice: JQ_ADVICE,
    recognises: ({ type, id, cwd }) => Boolean(type === 'session' && id && cwd),
  },
  {
    title: 'a Cursor transcript',
    advice: JQ_ADVICE,
    recognises: ({ type, role, message }) => Boolean(!type && role === 'user' && asObject(message).content),
  },
  {
    title: "Cursor's SQLite database",
    advice: `Use the transcripts in ~/.cursor/projects/PROJECT/agent-transcripts/. ${JQ_ADVICE}`,
    fileName: /\/\.?cursor\/.*\/(state\.vscdb|store\.db)$/i,
  },
  {
    title: "Cline's record of what it showed",
    advice: "Analyze api_conversation_history.json in the same task's folder, which is a list of messages.",
    recognises: ({ ts, type }) => Boolean(ts) && (type === 'say' || type === 'ask'),
  },
  {
    title: 'OpenTelemetry data',
    advice:
      "Analyze the agent's own log, or write each conversation as a list of OpenAI messages (docs/reference/traces.md).",
    recognises: (value) =>
      ['resourceSpans', 'resourceLogs', 'resource_spans', 'hrTime'].some((key) => key in value) ||
      Boolean(asObject(value.context).span_id || (value.traceId && value.spanId)),
  },
  {
    title: 'ATIF v2',
    advice: 'Export it as ATIF v1.0 to v1.8.',
    recognises: (value, file) =>
      /^ATIF-v?([2-9]|\d\d)/i.test(asString(value.schema_version ?? asObject(value.meta).schema_version) ?? '') ||
      (value.type === 'meta' && (/\.atif(-e)?\.jsonl$/.test(file) || /atif/i.test(JSON.stringify(value)))),
  },
  {
    title: 'a Parquet table',
    advice: `Run \`duckdb -c "COPY (SELECT * FROM 'FILE') TO 'traces.jsonl'"\`, and analyze traces.jsonl.`,
    fileName: /\.parquet$/i,
    opening: /^PAR1/,
  },
  {
    title: 'a SQLite database',
    advice: 'Export its sessions with the program that wrote it.',
    fileName: /\/(state\.vscdb|store\.db)$/,
    opening: /^SQLite format 3\0/,
  },
  {
    title: 'an archive',
    advice: 'Unpack it, and analyze what it holds.',
    fileName: /\.(zip|7z|tgz|tar(\.\w+)?)$/i,
    opening: /^(PK\x03\x04|7z\xbc\xaf|.{257}ustar)/s,
  },
  {
    title: 'a compressed file',
    advice: 'Decompress it with `gzip -dk`, `zstd -d`, `xz -dk` or `bzip2 -dk`, and analyze the result.',
    fileName: /\.(gz|zstd?|xz|bz2)$/i,
    opening: /^(\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY)/,
  },
];

export function unsupportedByName(file: string): UnsupportedFormat | undefined {
  return UNSUPPORTED_FORMATS.find(({ fileName }) => fileName?.test(path.resolve(file).replaceAll(path.sep, '/')));
}

export function unsupportedByOpening(bytes: Buffer): UnsupportedFormat | undefined {
  return UNSUPPORTED_FORMATS.find(({ opening }) => opening?.test(bytes.toString('latin1', 0, 512)));
}

export function unsupportedByContent(values: readonly unknown[], file: string): UnsupportedFormat | undefined {
  const [first = {}] = asObjects(values.flat());
  return UNSUPPORTED_FORMATS.find(({ recognises }) => recognises?.(first, file));
}

export function unsupportedFault(file: string, { title, advice }: UnsupportedFormat): FileFault {
  return traceFault(file, `it is ${title}, which ahe does not read`, advice);
}
