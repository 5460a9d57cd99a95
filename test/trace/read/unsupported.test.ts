import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { discoverTrials } from '../../../src/analysis/sources/sources.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { CHAT, jsonl } from '../formats/samples.js';

const zip = (member: string) => Buffer.concat([Buffer.from('PK\x03\x04'), Buffer.alloc(26, 0xff), Buffer.from(member)]);
const SQLITE = 'SQLite format 3\0';

it.each<[string, string | Buffer, RegExp]>([
  ['a.eval', zip('samples/1_epoch_1.json'), /Inspect.*`inspect log convert/],
  ['renamed.json', zip('_journal/start.json'), /Inspect.*`inspect log convert/],
  ['opencode.db', SQLITE, /OpenCode's SQLite.*`opencode export/],
  ['export.json', 'Exporting session: ses_1{"info": {}}', /OpenCode export.*first `{`/],
  ['out.json', JSON.stringify({ response: 'Done.', stats: { models: {} } }), /Gemini CLI.*stream-json/],
  ['out.json', JSON.stringify({ type: 'result', total_cost_usd: 0.1 }), /Claude Code.*stream-json/],
  ['results.json', JSON.stringify({ trial_name: 'a.1-of-1', is_resolved: null }), /Terminal-Bench 1.*agent-logs/],
  ['qwen.jsonl', jsonl([{ sessionId: 'a', type: 'user', message: { role: 'user', parts: [] } }]), /Qwen Code.*jq/],
  ['events.jsonl', jsonl([{ type: 'session.start', data: {} }]), /Copilot CLI.*jq/],
  ['droid.jsonl', jsonl([{ type: 'session_start', id: 'a', title: 'Fix' }]), /Droid.*jq/],
  ['data.json', JSON.stringify([{ conversations: [{ from: 'human', value: 'Hi' }] }]), /ShareGPT.*jq/],
  ['.aider.chat.history.md', '\n# aider chat started at 2026-01-01', /Aider.*`command` agent/],
  ['pi.jsonl', jsonl([{ type: 'session', id: 'a', cwd: '/app' }, { type: 'message' }]), /pi session.*jq/],
  ['cursor.jsonl', jsonl([{ role: 'user', message: { content: [] } }]), /Cursor transcript.*jq/],
  ['.cursor/chats/store.db', SQLITE, /Cursor's SQLite.*agent-transcripts/],
  ['ui_messages.json', JSON.stringify([{ ts: 1, type: 'say' }]), /Cline.*api_conversation_history/],
  ['spans.json', JSON.stringify({ resourceSpans: [] }), /OpenTelemetry.*OpenAI messages/],
  ['a.atif.jsonl', jsonl([{ type: 'meta' }, { type: 'step' }]), /ATIF v2.*ATIF v1/],
  ['train.parquet', 'PAR1\0', /Parquet.*duckdb/],
  ['job.zip', zip('a.json'), /archive.*Unpack/],
  ['job.tar.gz', gzipSync('a'), /archive.*Unpack/],
  ['a.jsonl.gz', gzipSync('{}'), /compressed.*gzip/],
  ['packed.jsonl', gzipSync('{}'), /compressed.*gzip/],
])('%s is named with the way to convert it, alone or in a folder', async (name, content, advice) => {
  const dir = folderWith({ 'chat.json': JSON.stringify(CHAT), [name]: '' });
  writeFileSync(path.join(dir, name), content);
  const error = await discoverTrials(path.join(dir, name)).catch((caught) => caught);
  expect(error).toMatchObject({ exitCode: 2, message: expect.stringMatching(advice) });
  expect(error.message).not.toMatch(/not valid|restore|damaged|UTF-8/i);
  const { trials, damaged, leftOut } = await discoverTrials(dir);
  expect([trials.length, damaged]).toEqual([1, []]);
  expect(leftOut?.().unsupported).toEqual([{ files: 1, message: error.message }]);
});

it('reads a conversation that also has the keys of a span', async () => {
  const dir = folderWith({ 'a.json': JSON.stringify({ traceId: 'a', spanId: 'b', messages: CHAT }) });
  expect((await discoverTrials(dir)).trials).toHaveLength(1);
});
