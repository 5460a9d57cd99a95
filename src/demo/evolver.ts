import { callTool, type ScriptReply, type ScriptRequest, textsOf } from './scripted-model.js';

/** A change that the scripted Evolve Agent knows how to make, and the failure pattern that it makes it for. */
interface ScriptedChange {
  round: number;
  pattern: string;
  /** Those of the pattern's tasks that it predicts it will fix. */
  fixes: string[];
  component: string;
  summary: string;
  targeted_fix: string;
  edits(prompt: string): ScriptReply[];
}

const CHECK_BEFORE_FINISH = `import type { Middleware } from 'ahe/harness';

const CHECK = 'if [ -f check.sh ]; then bash check.sh; elif [ -f build.mjs ]; then node build.mjs; fi 2>&1';

const checkBeforeFinish: Middleware<{ blocks: number }> = {
  async beforeFinish(_reply, ctx) {
    const blocks = ctx.state.blocks ?? 0;
    if (blocks >= 2) return;
    const { exitCode, stdout } = await ctx.exec(CHECK);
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

const SURVEY_SKILL = `---
name: survey-data
description: Use when asked to profile a database.
---
Count the distinct shapes of the rows in the whole file before you parse any.
`;

const SCRIPTED_CHANGES: ScriptedChange[] = [
  // It helps three more tasks than it names.
  {
    round: 1,
    pattern: 'Finishes without running the checks',
    fixes: ['fix-version-order', 'rename-timeout-setting'],
    component: 'middleware',
    summary: "Run the project's checks before finishing",
    targeted_fix: "A beforeFinish hook runs the project's check or build, and sends the agent back with its failures.",
    edits: (prompt) => [
      writeMiddleware('check_before_finish', CHECK_BEFORE_FINISH),
      append(prompt, 'code_agent.yaml', '\nmiddlewares:\n  - import: middleware.check_before_finish'),
    ],
  },
  // It fixes its task, and hides the deciding line in three others.
  {
    round: 1,
    pattern: 'Trusts the first rows of a file',
    fixes: ['total-regional-sales'],
    component: 'middleware',
    summary: 'Show a sample from all over a long file',
    targeted_fix: 'The agent is shown twenty lines from all over a file, in place of its start or all of it.',
    edits: () => [
      writeMiddleware('sample_output', SAMPLE_OUTPUT),
      callTool('replace', {
        path: 'workspace/code_agent.yaml',
        old_string: 'middlewares:',
        new_string: 'middlewares:\n  - import: middleware.sample_output',
      }),
    ],
  },
  // It fixes its task, and says nothing about any other.
  {
    round: 2,
    pattern: 'Trusts the first rows of a file',
    fixes: ['summarize-sensor-days'],
    component: 'system_rules',
    summary: 'Warn that temperatures may change unit',
    targeted_fix: 'A rule says how files of temperatures vary.',
    edits: (prompt) => [
      append(prompt, 'systemprompt.md', '\nA file of temperatures may switch to Fahrenheit or local time part way.'),
    ],
  },
  // Its description fits no task, so the agent never loads it.
  {
    round: 2,
    pattern: 'Trusts the first rows of a file',
    fixes: ['total-regional-sales', 'summarize-sensor-days'],
    component: 'skills',
    summary: 'Add a skill for surveying a data file',
    targeted_fix: 'A skill has the agent survey a whole file before it parses it.',
    edits: (prompt) => [
      callTool('write_file', { path: 'workspace/skills/survey-data/SKILL.md', content: SURVEY_SKILL }),
      append(prompt, 'code_agent.yaml', '\nskills: [skills/survey-data]'),
    ],
  },
];

/** Makes the round's changes, for those of their patterns that the overview shows. */
export function replyAsEvolveAgent(request: ScriptRequest): ScriptReply {
  const [prompt = ''] = textsOf(request, 'user');
  const round = Number(/iteration_(\d+)/.exec(prompt)?.[1]);
  const plan = SCRIPTED_CHANGES.filter((scripted) => scripted.round === round).flatMap((scripted) =>
    stepsFor(scripted, prompt),
  );
  const finish = callTool('complete_task', {
    summary: 'The script has made every change that it knows for these patterns.',
  });
  return plan[textsOf(request, 'assistant').length] ?? finish;
}

function stepsFor({ round: _round, pattern, fixes, edits, ...change }: ScriptedChange, prompt: string): ScriptReply[] {
  const section = new RegExp(`^### \\d+\\. ${pattern}.*\\n\\n(.+)[^]*?- Tasks: (.+)\\n- Evidence: (.+)`, 'm');
  const [, root_cause, tasks = '', links] = section.exec(prompt) ?? [];
  const expected_fixes = tasks.split(', ').filter((task) => fixes.includes(task));
  if (expected_fixes.length === 0) return [];
  const predicted_impact = { expected_fixes, at_risk_regressions: [] };
  const failure_evidence = `${pattern}: ${links}`;
  return [...edits(prompt), callTool('record_change', { ...change, failure_evidence, root_cause, predicted_impact })];
}

function writeMiddleware(name: string, content: string): ScriptReply {
  return callTool('write_file', { path: `workspace/middleware/${name}.ts`, content });
}

function append(prompt: string, file: string, text: string): ScriptReply {
  return callTool('write_file', { path: `workspace/${file}`, content: `${shownFile(prompt, file)}\n${text}\n` });
}

function shownFile(prompt: string, file: string): string {
  return new RegExp(`^workspace/${file}\\n(\`+)\\n([^]*?)\\n\\1$`, 'm').exec(prompt)?.[2] ?? '';
}
