import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { formatFor, type RunNotification } from '../../src/notify/formats.js';
import { Webhook } from '../../src/notify/webhook.js';
import { folderWith } from '../sandbox/fixtures.js';
import { receiver, TOKEN } from './receiver.js';

const KEY = 'sk-test-91b7c2e4';
const message = (...lines: string[]): RunNotification => ({
  event: 'run_finished',
  run: 'r',
  title: 'ahe',
  lines,
  data: {},
});

async function post(notify, messages = [message('one'), message('two')], timeoutMs = 300_000) {
  const warnings: string[] = [];
  const webhook = new Webhook(notify, { secrets: [KEY], warn: ({ message }) => warnings.push(message), timeoutMs });
  for (const each of messages) webhook.post(each);
  await webhook.settled();
  return warnings;
}

describe('a message', () => {
  it.each([
    ['https://hooks.slack.com/services/T/B/x', 'blocks'],
    ['https://open.feishu.cn/open-apis/bot/v2/hook/x', 'card'],
    ['https://open.larksuite.com/open-apis/bot/v2/hook/x', 'card'],
    ['https://notslack.com/hooks.slack.com', 'event'],
  ])('for %s has %s', (url, key) => {
    expect(formatFor(new URL(url), undefined).payload(message('text'))).toHaveProperty(key);
  });

  it('is plain text in a chat, with no key, and within its limits', async () => {
    const { url, posts } = await receiver((response) => void response.end('{"code":0,"msg":"success"}'));
    const written = `<!channel> <https://example.test|here> <at user_id="all"></at> & \x1b[31m${KEY}`;
    const long = [...Array(300).fill('&'.repeat(700)), ...Array(300).fill('汉'.repeat(700)), 'the end'];
    for (const format of ['slack', 'feishu'])
      expect(await post({ webhook: url, format }, [message(written, ...long)])).toEqual([]);
    const [slack, feishu] = posts;
    expect(JSON.stringify(posts)).not.toMatch(/<|sk-test|u001b/);
    expect(slack.blocks[1].text.text).toMatch(/^&lt;!channel&gt; .* &amp; \[redacted\]/);
    for (const { text } of slack.blocks) expect([text.type, text.text.length <= 3000]).toEqual(['plain_text', true]);
    expect(slack.blocks.length).toBeLessThanOrEqual(50);
    expect(feishu.card.elements[0].text).toEqual({ tag: 'plain_text', content: expect.stringMatching(/the end$/) });
    expect(Buffer.byteLength(JSON.stringify(feishu))).toBeLessThan(20_000);
  });

  it("carries the URL's password as Basic authentication", async () => {
    let authorization: string | undefined;
    const { url } = await receiver((response, { headers }) => {
      ({ authorization } = headers);
      response.end();
    });
    await post({ webhook: url.replace('//', '//me:p%40ss@') });
    expect(authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  });
});

describe('a webhook that fails gives one warning, without its URL', () => {
  it.each([
    ['slack', 'HTTP 404 (no_service)', (response) => response.writeHead(404).end('no_service')],
    ['json', 'HTTP 500.', (response, { url }) => response.writeHead(500).end(`Cannot POST ${url}`)],
    ['json', 'a redirect (HTTP 307)', (response, { url }) => response.writeHead(307, { location: url }).end()],
    ['json', 'other side closed', (response) => response.destroy()],
    ['feishu', 'code 19001: bad [redacted]', (response) => response.end(`{"code":19001,"msg":"bad ${TOKEN}"}`)],
    ['feishu', "not a Feishu bot's", (response) => response.end('<html>')],
  ])('%s: %s', async (format, cause, answer) => {
    const { url, posts } = await receiver(answer);
    const warnings = await post({ webhook: url, format });
    expect([warnings, posts.length]).toEqual([[expect.stringContaining(cause)], 2]);
    expect(warnings[0]).not.toContain(TOKEN);
  });

  it('when it never answers', async () => {
    const { url } = await receiver(() => {});
    expect(await post({ webhook: url }, undefined, 50)).toEqual([expect.stringContaining('did not answer in 0.05 s')]);
  });
});

describe('notify.webhook', () => {
  const load = (env: object, more = {}) =>
    loadConfig({ cwd: folderWith({ 'ahe.yaml': 'notify:\n  webhook: ${HOOK}\n' }), flags: {}, env, ...more });

  it('is a secret, even when it is refused', async () => {
    expect((await load({ HOOK: `https://chat.test/${TOKEN}` })).secrets).toEqual([`https://chat.test/${TOKEN}`]);
    const refusal = await load({ HOOK: `chat.test/${TOKEN}` }).catch((error) => error.message);
    expect([refusal.includes('notify.webhook is not a web address'), refusal.includes(TOKEN)]).toEqual([true, false]);
  });

  it.each([
    `notify: https://chat.test/${TOKEN}`,
    `notify:\n  format: https://chat.test/${TOKEN}`,
    `notify:\n  url: https://chat.test/${TOKEN}`,
  ])('is not quoted when it is put under the wrong key: %j', async (text) => {
    const refusal = await load({}, { cwd: folderWith({ 'ahe.yaml': text }) }).catch((error) => error.message);
    expect([refusal.includes('notify'), refusal.includes(TOKEN)], refusal).toEqual([true, false]);
  });

  it('may be empty, and need not be set for a command that calls no model', async () => {
    expect((await load({ HOOK: '' })).secrets).toEqual([]);
    expect((await load({}, { withoutModels: true })).notify).toBeUndefined();
  });
});
