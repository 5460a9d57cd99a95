import { describe, expect, it } from 'vitest';
import { serverCommands } from '../../src/agent/mcp/bridge.js';
import { openTaskServers } from '../../src/agent/mcp/task-servers.js';
import { bundleNeededFor } from '../../src/agent/task-extras.js';
import { SandboxError } from '../../src/sandbox/sandbox.js';
import { SEED } from '../harness/fixtures.js';
import { dockerfile, environmentOf, folderWith, NEVER, run, useBackend } from '../sandbox/fixtures.js';
import { availableBackends, hasBackend } from '../support/engines.js';
import { call, registering, say, shell, useTrials } from './fixtures.js';
import { serveCalculator } from './task-servers.js';

const { trial, startSandbox } = useTrials();
const bundle = bundleNeededFor({ mcpServers: [{ transport: 'sse' }] });
const skill = (name: string, body = 'Body.') => `---\nname: ${name}\ndescription: About ${name}.\n---\n${body}\n`;
const warningsIn = (events) => events.flatMap(({ type, message }) => (type === 'warning' ? message : []));

it('asks for a bundle only if the task has a server at a URL', () => {
  expect(bundle).toBeDefined();
  expect(bundleNeededFor({ mcpServers: [{ transport: 'stdio' }], skillsDir: '/skills' })).toBeUndefined();
});

describe.each(availableBackends())("a task's equipment in %s", (backend) => {
  const { start } = useBackend(backend);

  it('reaches the model over each transport, with no network, beside its skills', async () => {
    const network = backend === 'process' ? 'public' : 'no-network';
    const files = {
      ...dockerfile('COPY skills/ skills/'),
      'skills/sums/SKILL.md': skill('sums'),
      'skills/sums/table.txt': 'TABLE',
    };
    const sandbox = await start(environmentOf(files, { bundle, network }));
    const { http, sse, stdio } = await serveCalculator(sandbox);
    const table = `${sandbox.paths.workdir}/skills/sums/`;
    const script = [
      ...['http', 'sse', 'stdio'].map((name, b) => call(`mcp__${name}__add`, { a: 40, b })),
      call('load_skill', { name: 'sums' }),
      shell(`cat ${table}table.txt`),
    ];
    const offer = { mcpServers: [http, sse, stdio], skillsDir: '/app/skills' };
    const { ending, results } = await trial(SEED, script, { sandbox, offer });
    expect(ending).toEqual({ kind: 'finished' });
    expect(results).toEqual(['40', '41', '42', expect.stringContaining(table), expect.stringContaining('TABLE')]);
    if (backend !== 'process') expect((await run(sandbox, 'grep -x ahe-mcp /proc/[0-9]*/comm')).stdout).toBe('');
  });
});

describe.runIf(hasBackend('process'))("a task's MCP servers", () => {
  const { start } = useBackend('process');
  const served = async () => {
    const sandbox = await start(environmentOf({}, { bundle }));
    return { sandbox, ...(await serveCalculator(sandbox)) };
  };

  it("leave the harness's tools their names, and serve its sub-agents too", async () => {
    const { sandbox, stdio } = await served();
    const harness = registering(
      {
        mcp_servers: [{ name: 'stdio', command: 'node', args: stdio.args, env: { NOTE: 'the harness' } }],
        sub_agents: [{ name: 'aide' }],
      },
      { 'sub_agents/aide/config.yaml': 'description: Helps.\nsystem_prompt: Help out.\n' },
    );
    const renamed = ({ tools }) =>
      call(tools.find(({ name }) => /^mcp__stdio__add_\w{8}$/.test(name)).name, { a: 1, b: 2 });
    const script = [
      ...[call('mcp__stdio__note'), renamed, call('delegate', { agent: 'aide', task: 'Add.' })],
      ...[call('mcp__stdio__add', { a: 3, b: 4 }), ({ messages }) => say(messages.at(-1).content)],
    ];
    const { results } = await trial(harness, script, { sandbox, offer: { mcpServers: [stdio] } });
    expect(results).toEqual(['the harness', '3', expect.stringMatching(/^7\b/)]);
  });

  it('are an error, and no ending, if they do not come up', async () => {
    const { sandbox, origin, http, sse } = await served();
    const machine = { sandbox, secrets: [] };
    const failureOf = async (server, startSec = 60) => {
      const commands = await serverCommands([server], sandbox);
      const error = await openTaskServers(commands, machine, { startSec }, NEVER).catch((thrown) => thrown);
      expect(error.constructor).toBe(SandboxError);
      return error.message;
    };
    expect(await failureOf({ ...http, headers: {} })).toMatch(/server http could not start.*\/mcp: .*no pass/s);
    expect(await failureOf({ ...sse, headers: {} })).toMatch(/server sse could not start.*401/s);
    expect(await failureOf({ ...http, url: `${origin}/never` }, 1)).toContain('timed out after 1 s');
    const offer = { mcpServers: [{ name: 'gone', transport: 'stdio', command: 'no-such-program' }] };
    await expect(trial(SEED, [], { sandbox, offer })).rejects.toThrow(/server gone could not start.*not found/s);
  });

  it('give the model a failed call once they have died', async () => {
    const { sandbox, http, sse } = await served();
    const script = [call('mcp__sse__quit'), call('mcp__http__add', { a: 1, b: 2 })];
    const { ending, results, failures } = await trial(SEED, script, { sandbox, offer: { mcpServers: [http, sse] } });
    expect(ending).toEqual({ kind: 'finished' });
    expect(failures).toEqual([true, true]);
    expect(results[1]).toContain('The MCP server http could not run add');
  });
});

describe.runIf(hasBackend('process'))("a task's skills", () => {
  async function withSkills(files, script, harness = SEED) {
    const sandbox = await startSandbox();
    await sandbox.upload(folderWith(files), 'my skills');
    return trial(harness, script, { sandbox, offer: { skillsDir: 'my skills' } });
  }

  it("join the harness's, win a clash, and give their files", async () => {
    const harness = registering(
      { skills: ['skills/own', 'skills/both'] },
      { 'skills/own/SKILL.md': skill('own', 'OWN'), 'skills/both/SKILL.md': skill('both', 'HARNESS') },
    );
    const files = {
      "it's $(x)/SKILL.md": `\uFEFF${skill('both', 'TASK').replaceAll('\n', '\r\n')}`,
      "it's $(x)/notes/a.md": 'NOTE',
      "it's $(x)/image": 'a\0b',
    };
    const reads = ['notes/a.md', 'image', 'notes', '../other'].map((file) =>
      call('load_skill', { name: 'both', file }),
    );
    const script = [call('load_skill', { name: 'own' }), call('load_skill', { name: 'both' }), ...reads];
    const { results, requests } = await withSkills(files, script, harness);
    expect(requests[0].system).toContain('- own: About own.\n- both: About both.');
    expect(results).toEqual([
      'OWN',
      expect.stringMatching(/^TASK\n\n.*image, notes\/a\.md.*\/my skills\/it's \$\(x\)\//),
      'NOTE',
      expect.stringContaining('it is not text'),
      expect.stringContaining('there is no such file'),
      'Give a path inside the folder of both.',
    ]);
  });

  it('are skipped with a warning if malformed, too large or named twice', async () => {
    const { events, requests } = await withSkills({
      'a/SKILL.md': skill('good').replace('About', 'long '.repeat(1000)),
      'b/SKILL.md': 'No front matter.',
      'c/SKILL.md': skill('large', 'x'.repeat(300_000)),
      'd/SKILL.md': skill('good'),
      'e/README.md': '',
    });
    expect(requests[0].tools.find(({ name }) => name === 'load_skill').inputSchema.properties.name.enum).toEqual([
      'good',
    ]);
    expect(/^- good: (.*)/m.exec(requests[0].system)[1].length).toBeLessThanOrEqual(1024);
    expect(warningsIn(events)).toEqual([
      expect.stringMatching(/my skills\/b\/SKILL.md is skipped: .*name and description/),
      expect.stringContaining('c/SKILL.md is skipped: it is larger than 256 KB'),
      expect.stringContaining('d/SKILL.md is skipped: another is named good too'),
    ]);
  });

  it("are never looked for among the host's own folders", async () => {
    const skillsDir = folderWith({ 'host/SKILL.md': skill('host') });
    const { events, requests } = await trial(SEED, [], { offer: { skillsDir } });
    expect(requests[0].system).not.toContain('About host');
    expect(warningsIn(events)).toEqual([expect.stringContaining('has no skills')]);
  });
});
