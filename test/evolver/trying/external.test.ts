import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { KEY } from '../../cli/project.js';
import { playing, use } from '../../external/fixtures.js';
import { serve } from '../../model/server.js';
import { hasBackend } from '../../support/engines.js';
import { IS_THOROUGH } from '../../support/faults.js';
import { runIn, tryingProject, tryOn, write } from './fixtures.js';

const HOOK = `#!/bin/bash
echo "The hook tells the agent where it ran, and as whom." >&2
echo "HOOK $0 $(whoami) $PWD [$CLAUDE_PROJECT_DIR] [$CODEX_HOME] [$TZ] END" >&2
exit 2
`;
const DOCKERFILE = `FROM node:22-bookworm
WORKDIR /app
RUN echo OLD | tee CLAUDE.md AGENTS.md && git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a && useradd -m worker && chown -R worker /app
`;
const CLIS = {
  'claude-code': {
    ...{ api: 'anthropic', rules: 'CLAUDE.md', settings: '.claude/settings.json', script: '.claude/hooks/check.sh' },
    seed: { env: { TZ: 'UTC' } },
    command: '"$CLAUDE_PROJECT_DIR"/.claude/hooks/check.sh',
    shell: use('Bash', { command: 'true' }),
  },
  codex: {
    ...{ api: 'responses', rules: 'AGENTS.md', settings: '.codex/hooks.json', script: '.codex/hooks/check.sh' },
    seed: {},
    command: '"$(git rev-parse --show-toplevel)/.codex/hooks/check.sh"',
    shell: use('exec_command', { cmd: 'true' }),
  },
};
const CASES = Object.keys(CLIS).flatMap((name) => [true, false].map((isCheckout) => ({ name, isCheckout })));

describe.runIf(hasBackend('docker'))('a new hook of the real CLI', () => {
  beforeAll(() => void vi.stubEnv('XDG_CACHE_HOME', path.join(tmpdir(), 'ahe-test-cache')));
  afterAll(() => void vi.unstubAllEnvs());

  test.for(IS_THOROUGH ? CASES : CASES.slice(0, 1))(
    'runs the same by hand as in a try: $name, checkout $isCheckout',
    async ({ name, isCheckout }, context) => {
      const { api, rules, settings, script, seed, command, shell } = CLIS[name];
      const agent = await serve(context, api, [playing(api, { main: [undefined, shell] })]);
      const hooks = { PostToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }] };
      const turns = [
        write(script, HOOK),
        write(settings, JSON.stringify({ ...seed, hooks })),
        runIn('needs-a', command),
        runIn('needs-a', `cat ${rules}; git status --short; ls /tests /solution /sys/class/net; env`),
        tryOn('needs-a'),
      ];
      const { project, run, results } = await tryingProject(['needs-a'], turns, { agent: { name }, sandbox: 'docker' });
      rmSync(project.path('workspace'), { recursive: true });
      project.write({
        [`workspace/${rules}`]: 'NEW\n',
        [`workspace/${settings}`]: JSON.stringify(seed),
        'tasks/needs-a/task.toml': `[metadata]\ncheckout = ${isCheckout}\n[agent]\nuser = "worker"\n[environment]\nallow_internet = false\n`,
        'tasks/needs-a/environment/Dockerfile': DOCKERFILE,
      });
      const assistant = {
        model: { name: 'scripted', api: 'chat', base_url: project.env.OPENAI_BASE_URL, api_key: KEY },
      };
      const model = { name: agent.model.name, api, base_url: `http://${agent.host}/v1` };
      await run({ config: { model, evolver: assistant, debugger: { ...assistant, max_steps: 1 } } });

      const [, , byHand, look, tried] = results();
      expect(byHand).toMatch(/^Exit code: 2\n.*HOOK \S+check\.sh worker \/app /s);
      expect(agent.requests.at(-1).raw).toContain(/HOOK .* END/.exec(byHand)[0]);
      expect(tried).toMatch(/^Outcome: fail.*Fired: yes/s);
      expect(look).toContain('\nNEW\n/sys/class/net:\nlo\n');
      expect(look).toMatch(/'\/tests': No such file.*'\/solution': No such file/s);
      expect(look).not.toMatch(/API_KEY|BASE_URL|GATEWAY/);
    },
  );
});
