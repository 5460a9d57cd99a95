import { describe, expect, it } from 'vitest';
import { slugOf } from '../../src/support/files/slug.js';
import { findLinks, formatLink } from '../../src/trace/link.js';
import { Recorder } from '../../src/trace/recorder.js';
import { outlineStep, renderStep } from '../../src/trace/render.js';

describe('links', () => {
  it.each(['plain', 'v1.2_b', 'org/Some Task', '任务', '-', 'x'.repeat(64), 'x'.repeat(300)])(
    'to the task %s are read as they were written',
    (name) => {
      const links = [7, undefined].map((step) => ({ harness: '0a1b2c', task: slugOf(name), n: 12, step }));
      expect(findLinks(`See [this](${formatLink(links[0])}), then \`${formatLink(links[1])}\`.`)).toEqual(links);
    },
  );

  it.each(['trace://h/../1', 'trace://../t/1', 'trace://h/t', 'trace://h/a/b/1', `trace://h/${'x'.repeat(300)}/1`])(
    'are not found in %s',
    (text) => expect(findLinks(text)).toEqual([]),
  );
});

describe('a step', () => {
  const recorder = new Recorder('ahe', 'model');
  recorder.message('user', 'Check\nfirst.', 'guard');
  recorder.reply({
    message: 'Looking.',
    reasoning_content: 'Hmm.',
    tool_calls: [
      { tool_call_id: 'a', function_name: 'shell', arguments: { command: 'ls' } },
      { tool_call_id: 'b', function_name: 'shell', arguments: {}, extra: { malformed_arguments: '{"comm' } },
    ],
  });
  recorder.intervention('guard cut the output');
  recorder.toolResult('a', `start${'.'.repeat(100)}end`, { is_error: true, duration_ms: 1 });
  const [note, reply] = recorder.trajectory().steps;

  it('is shown with every part', () => {
    expect(renderStep(reply).split('\n')).toEqual([
      '--- step 2 (agent)',
      '[reasoning] Hmm.',
      'Looking.',
      '[call] shell {"command":"ls"}',
      `[error] start${'.'.repeat(100)}end`,
      '[call] shell {"comm',
      '[no result]',
      '[middleware] guard cut the output',
    ]);
  });

  it('keeps both ends of a part that is too long', () => {
    expect(renderStep(reply, 40)).toMatch(/\[error\] start\.+\n\[… 76 characters left out …\]\n\.+end\n/);
  });

  it('is outlined on one line', () => {
    expect([note, reply].map(outlineStep)).toEqual([
      '1. middleware guard: Check first.',
      '2. agent: shell {"command":"ls"} -> error, 108 chars; shell {"comm -> no result',
    ]);
  });
});
