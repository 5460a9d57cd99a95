import { describe, expect, it } from 'vitest';
import { modelSettings } from '../../src/config/models/models.js';
import { configOf } from './fixtures.js';

const KEY = 'sk-the-real-key-0123456789';
const agentOf = async (yaml: string, flags = {}) =>
  (await configOf({ 'ahe.yaml': yaml }, { flags, env: { OPENAI_API_KEY: KEY } })).agent;

describe('agent', () => {
  it.each([
    ['agent: codex', { name: 'codex' }],
    ['agent: {name: claude-code, version: 2.1.0}', { name: 'claude-code', version: '2.1.0' }],
    ['agent: {command: ./go}', { name: 'command', command: './go' }],
  ])('reads %s', async (yaml, agent) => {
    expect(await agentOf(yaml)).toEqual(agent);
  });

  it("leaves a command's variables to the sandbox, so the real key is never filled in", async () => {
    const command = 'go "${AHE_INSTRUCTION}" --key ${OPENAI_API_KEY}';
    expect(await agentOf(`agent:\n  command: ${command}`)).toEqual({ name: 'command', command });
  });

  it('keeps the version or command only while the agent is the same', async () => {
    const named = (name: string) => ({ agent: { name } });
    expect(await agentOf('agent: {name: codex, version: 1.0.0}', named('claude-code'))).toEqual({
      name: 'claude-code',
    });
    expect(await agentOf('agent: {command: go}', named('oracle'))).toEqual({ name: 'oracle' });
    expect(await agentOf('agent: {command: go}', named('command'))).toEqual({ name: 'command', command: 'go' });
  });

  it("sends Claude Code to Anthropic with Anthropic's key, unless a server is named", async () => {
    const env = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: 'sk-ant-0123456789' };
    const settingsOf = async (model: string) =>
      modelSettings(await configOf({ 'ahe.yaml': `agent: claude-code\nmodel: ${model}` }, { env }), 'agent');
    expect(await settingsOf('m')).toMatchObject({
      baseUrl: 'https://api.anthropic.com/v1',
      apiKey: 'sk-ant-0123456789',
    });
    expect(await settingsOf('{name: m, base_url: "http://mine/v1"}')).toMatchObject({
      baseUrl: 'http://mine/v1',
      apiKey: KEY,
    });
  });

  it.each([
    ['http://proxy/', 'sk-proxy-0123456789'],
    ['http://proxy/v1', undefined],
  ])("sends Claude Code to its own ANTHROPIC_BASE_URL, %s, never with OpenAI's key", async (url, apiKey) => {
    const env = { OPENAI_API_KEY: KEY, ANTHROPIC_BASE_URL: url, ...(apiKey && { ANTHROPIC_API_KEY: apiKey }) };
    const config = await configOf({ 'ahe.yaml': 'agent: claude-code\nmodel: m' }, { env });
    expect(modelSettings(config, 'evolver')).toMatchObject({ baseUrl: 'http://proxy/v1', api: 'anthropic', apiKey });
  });

  it.each([
    ['agent: command', /has no command. Pass --agent-command/],
    ['agent: claude', /agent.name must be one of: ahe, claude-code/],
    ['agent: {name: codex, command: go}', /gives the codex agent a command/],
    ['agent: {command: go, version: 1.0.0}', /only these take: claude-code, codex/],
    ['agent: {name: codex, version: latest}', /agent.version must be an exact version/],
    [`agent: {command: go --key ${KEY}}`, /^The agent's command holds your model key(?!.*sk-the)/],
  ])('refuses %s', async (yaml, message) => {
    await expect(agentOf(yaml)).rejects.toThrow(message);
  });
});
