import { expect, test } from 'vitest';
import { commitMessage } from '../../../src/harness/manifest/manifest.js';

test("a model's words in a commit message close no issue and notify nobody", () => {
  const claims = { failure_evidence: 'trace://a#step=1', root_cause: 'See @README.md', targeted_fix: 'Closes GH-2' };
  const predicted_impact = { expected_fixes: [], at_risk_regressions: [] };
  const message = commitMessage({ change_id: 'ch_001', summary: 'Ask @bob; fixes #1', ...claims, predicted_impact });
  expect(message).toMatch(/Ask @ bob; fixes issue #1\n.*trace:\/\/a#step=1.*@README.md.*Closes issue GH-2/s);
});
