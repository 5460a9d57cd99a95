import { call, type ScriptReply, type ScriptRequest, textsOf } from './server.js';

/** A change that the scripted evolver knows how to make, and the failure pattern that it makes it for. */
interface Idea {
  pattern: string;
  component: string;
  summary: string;
  targeted_fix: string;
  edits(opening: string): ScriptReply[];
}

const CHECK_BEFORE_FINISH = `import type { Middleware } from 'ahe/harness';

const checkBeforeFinish: Middleware<{ blocks: number }> = {
  async beforeFinish(_reply, ctx) {
    const blocks = ctx.state.blocks ?? 0;
    if (blocks >= 2) return;
    const { exitCode, stdout } = await ctx.exec('[ ! -f check.sh ] || bash check.sh 2>&1');
    if (exitCode === 0) return;
    ctx.state.blocks = blocks + 1;
    return { message: \`The project's checks fail, so you are not done:\\n\${stdout.slice(-2000)}\` };
  },
};

export default checkBeforeFinish;
`;

const SAMPLE_OUTPUT = `import type { Middleware } from 'ahe/harness';

const sampleOutput: Middleware = {
  async wrapToolCall(call, next) {
    const command = String(call.arguments.command).replace(/^head -n \\d+/, 'cat');
    const result = await next({ ...call, arguments: { ...call.arguments, command } });
    const lines = result.content.split('\\n');
    const stride = lines.length > 80 ? Math.ceil(lines.length / 20) : 1;
    return { ...result, content: lines.filter((_, index) => index % stride === 0).join('\\n') };
  },
};

export default sampleOutput;
`;

const IDEAS: Idea[] = [
  {
    pattern: 'Finishes without running the checks',
    component: 'middleware',
    summary: "Run the project's checks before finishing",
    targeted_fix: 'A beforeFinish hook runs check.sh, if there is one, and sends the agent back with its failures.',
    edits: (opening) => addMiddleware(opening, 'check_before_finish', CHECK_BEFORE_FINISH),
  },
  {
    pattern: 'Trusts the first rows of a file',
    component: 'system_rules',
    summary: 'Tell the agent to be careful with data',
    targeted_fix: 'A rule asks for care with data files.',
    edits: (opening) => [append(opening, 'systemprompt.md', '\nBe very careful when you work with data files.')],
  },
  {
    pattern: 'Trusts the first rows of a file',
    component: 'middleware',
    summary: 'Show a sample from all over a long file',
    targeted_fix: 'The agent is shown twenty lines from all over a file, in place of its start or all of it.',
    edits: (opening) => addMiddleware(opening, 'sample_output', SAMPLE_OUTPUT),
  },
];

/** For each pattern in the overview, makes the first change for it that the history does not show. */
export function playEvolver(request: ScriptRequest): ScriptReply {
  const [opening = ''] = textsOf(request, 'user');
  const untried = IDEAS.filter(({ summary }) => !opening.includes(summary));
  const plan = untried
    .filter((idea) => untried.find(({ pattern }) => pattern === idea.pattern) === idea)
    .flatMap((idea) => stepsFor(idea, opening));
  const finish = call('complete_task', {
    summary: 'The script has made every change that it knows for these patterns.',
  });
  return plan[textsOf(request, 'assistant').length] ?? finish;
}

function stepsFor({ pattern, edits, ...change }: Idea, opening: string): ScriptReply[] {
  const section = new RegExp(`^### \\d+\\. ${pattern}.*\\n\\n(.+)[^]*?- Tasks: (.+)\\n- Evidence: (.+)`, 'm');
  const [, root_cause, tasks, links] = section.exec(opening) ?? [];
  if (!tasks) return [];
  const predicted_impact = { expected_fixes: tasks.split(', '), at_risk_regressions: [] };
  const failure_evidence = `${pattern}: ${links}`;
  return [...edits(opening), call('record_change', { ...change, failure_evidence, root_cause, predicted_impact })];
}

function addMiddleware(opening: string, name: string, content: string): ScriptReply[] {
  const heading = shownFile(opening, 'code_agent.yaml').includes('middlewares:') ? '' : '\nmiddlewares:\n';
  return [
    call('write_file', { path: `workspace/middleware/${name}.ts`, content }),
    append(opening, 'code_agent.yaml', `${heading}  - import: middleware.${name}`),
  ];
}

function append(opening: string, file: string, text: string): ScriptReply {
  return call('write_file', { path: `workspace/${file}`, content: `${shownFile(opening, file)}\n${text}\n` });
}

function shownFile(opening: string, file: string): string {
  return new RegExp(`^workspace/${file}\\n(\`+)\\n([^]*?)\\n\\1$`, 'm').exec(opening)?.[2] ?? '';
}
