import { callTool, type ModelScript, textsOf } from '../../../../src/demo/scripted-model.js';
import { Project, taskFiles } from '../../../cli/project.js';

export const RULES = {
  helpful: 'Know the facts of the project.',
  harmful: 'Run the tests with `make check`. \x1b[31m<img src=x onerror=alert(1)>',
  prohibition: 'Never force-push to main.',
};
export const SECRET = 'ghp_a8Kq3ZpLm92XcVb7RtYw4NnE5sHd6JfG1uIo';

/** `needs-*` passes only with the helpful rule, and `hurt-*` only without the harmful one. */
export const agent: ModelScript = (request) => {
  if (textsOf(request, 'tool').length > 0) return { content: 'Done.' };
  const told = request.messages.map(({ content }) => content).join('\n');
  const isRight = told.includes('Solve needs') ? told.includes(RULES.helpful) : !told.includes('make check');
  return callTool('run_shell_command', { command: `echo ${isRight ? 'right' : 'wrong'} > answer.txt` });
};

export const CONFIG = { holdout: 'held', k: 2 };

/** A committed project with three training tasks, two held-out ones, and a skill that no task uses. */
export async function prunable(config: object = {}): Promise<Project> {
  const project = await Project.create(['needs-1', 'hurt-1', 'hurt-2'], { ...CONFIG, ...config });
  project.script = agent;
  const held = Object.entries({ ...taskFiles('needs-8'), ...taskFiles('needs-9') });
  const rules = Object.values(RULES).map((rule) => `- ${rule}\n`);
  project.write({
    ...Object.fromEntries(held.map(([file, text]) => [file.replace('tasks/', 'held/'), text])),
    'workspace/systemprompt.md': `${rules.join('')}\nWork in {{ working_directory }} with GITHUB_TOKEN=${SECRET}\n`,
    'workspace/skills/migrations/SKILL.md':
      '---\nname: migrations\ndescription: For migrations.\n---\nUse the generator.\n',
    'workspace/code_agent.yaml': `${project.read('workspace/code_agent.yaml')}skills:\n  - ./skills/migrations\n`,
    '.gitignore': 'runs\ntmp\n',
  });
  project.git('.', 'init', '-b', 'main');
  project.git('.', 'add', '.');
  project.git('.', 'commit', '-m', 'Start');
  return project;
}
