import { expect, test } from 'vitest';
import { builtInLayout } from '../../src/agent/layouts.js';
import { WorkspaceDraft } from '../../src/evolver/draft.js';

test.each([
  ['One.\nTwo.\n', 'One.\nMore.\nTwo.\n'],
  ['\uFEFFOne.\r\nTwo.\r\n', '\uFEFFOne.\r\nMore.\r\nTwo.\r\n'],
])('an edit to %j keeps the way that it was saved', (before, after) => {
  const draft = new WorkspaceDraft(new Map([['AGENTS.md', Buffer.from(before)]]), builtInLayout);
  draft.replace('workspace/AGENTS.md', 'One.\n', 'One.\nMore.\n');
  expect(draft.files.get('AGENTS.md')?.toString()).toBe(after);
});
