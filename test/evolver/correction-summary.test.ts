import { expect, test } from 'vitest';
import { renderRunSummary } from '../../src/cli/render/evolve/summary.js';
import { callTool } from '../../src/demo/scripted-model.js';
import { addRule, record } from '../cli/scripts.js';
import { tryingProject } from './trying/fixtures.js';

const RULES = 'workspace/systemprompt.md';

test('a correction comes first in summary.md and on the terminal, though it was recorded last', async () => {
  const { project, run } = await tryingProject(
    ['needs-a'],
    [
      addRule('Be brief.')()[0],
      (_, failure) => record(failure, 'system_rules', 'Add a rule', ['needs-a']),
      callTool('replace', { path: RULES, old_string: 'Know z.', new_string: 'Know a.' }),
      (_, failure) => record(failure, 'system_rules', 'Correct a rule', ['needs-a']),
    ],
  );
  project.write({ [RULES]: `Know z. Never force-push.\n\n${project.read(RULES)}` });

  const summary = await run({ adopt: true });

  expect(project.read(RULES)).toMatch(/^Know a\. Never force-push\./);
  expect(project.read('runs/run/summary.md')).toMatch(
    /## Kept changes that correct.*### ch_002.*\n-Know z\..*\n\+Know a\..*## Kept changes\n\n### ch_001/s,
  );
  expect(JSON.stringify(renderRunSummary(summary))).toMatch(/ch_002.*your lines in systemprompt\.md.*ch_001/);
});
