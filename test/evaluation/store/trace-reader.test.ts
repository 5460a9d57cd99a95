import { beforeAll, describe, expect, it } from 'vitest';
import { TraceReader } from '../../../src/evaluation/store/trace-reader.js';
import { say, shell } from '../../agent/fixtures.js';
import { rewardIf, script as shellScript, taskWith } from '../../dataset/fixtures.js';
import { SEED_HARNESS, useEvaluation } from '../fixtures.js';

const { trial } = useEvaluation('process');
const TRIAL = `trace://${SEED_HARNESS.id}/example/1`;
let traces: TraceReader;
const read = (link: string, offset?: number) => traces.tool().run({ link, offset }, undefined);

beforeAll(async () => {
  const script = [...Array(5).fill(shell('seq 5000')), say('I give up.')];
  const coloured = shellScript(String.raw`printf '\033[31mdone\033[0m is missing\n'`, rewardIf('false'));
  traces = new TraceReader((await trial(await taskWith({ 'tests/test.sh': coloured }), script)).store);
});

describe('read_trace', () => {
  it("outlines a trial, with its verifier's output as plain text", async () => {
    const lines = (await read(TRIAL)).content.split('\n');
    expect(lines[0]).toBe(`${TRIAL}: fail (the verifier gave a reward of 0)`);
    expect(lines.slice(-3)).toEqual([
      '8. agent: I give up.',
      'Verifier output, which the agent never sees:',
      'done is missing',
    ]);
  });

  it('pages through every step once', async () => {
    const first = (await read(`${TRIAL}#step=1`)).content;
    const second = (await read(/\[next: (.*)\]$/.exec(first)[1])).content;
    expect([...(first + second).matchAll(/--- step (\d)/g)].map(([, step]) => step).join('')).toBe('12345678');
    expect(second).toMatch(/\[end of trace\]$/);
  });

  it('gives one step whole, from an offset', async () => {
    const [first, offset] = (await read(`${TRIAL}#step=3`, 0)).content.split(/\n\[\d+ more .* offset (\d+)\]/);
    const second = (await read(`${TRIAL}#step=3`, Number(offset))).content;
    expect(first + second).toContain(Array.from({ length: 5000 }, (_, index) => index + 1).join('\n'));
  });

  it.each([
    [`${TRIAL}#step=9`, 'that trace has steps 1 to 8'],
    [`${TRIAL}#step=0`, 'that trace has steps 1 to 8'],
    [`${TRIAL}0`, 'names no trial'],
    ['example', 'not a link'],
    [`trace://${'h'.repeat(300)}/example/1`, 'not a link'],
  ])('refuses %s, and says why', async (link, reason) => {
    expect(await read(link)).toEqual({ isError: true, content: expect.stringContaining(reason) });
  });
});

describe('the links in a text', () => {
  it('are all opened, and a mention of the scheme is none', async () => {
    const opened = await traces.openAll(`These trace:// links: ${TRIAL}#step=2,${TRIAL}.`);
    expect(opened.map(({ link }) => link.step)).toEqual([2, undefined]);
  });

  it('are refused when one is only half written', async () => {
    await expect(traces.openAll(`${TRIAL} and trace://example#step=2 agree`)).rejects.toThrow(
      'trace://example#step=2 is not a link',
    );
  });
});
