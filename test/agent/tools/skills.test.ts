import { describe, expect, test } from 'vitest';
import { loadHarness } from '../../../src/agent/agent.js';
import { skillPrompt } from '../../../src/agent/tools/skills.js';
import { splitFrontMatter } from '../../../src/harness/load/skill.js';
import { edited, SEED } from '../../harness/fixtures.js';
import { call, registering, shell, useTrials } from '../fixtures.js';

const { trial } = useTrials();
const FILES = {
  'skills/release/SKILL.md': '---\nname: release\ndescription: Cuts a release: tags and notes.\n---\nBump, then tag.\n',
  'skills/release/notes.md': 'Notes go in NEWS.',
  'skills/release/scripts/bump': '\uFEFF#!/bin/bash\r\necho bumped\r\n',
  'skills/release/logo.bin': 'a\0b',
};
const workspace = registering({ skills: ['./skills/release'] }, FILES);
const load = (args = {}) => call('load_skill', { name: 'release', ...args });

test('the prompt holds the name and description, and no more', async () => {
  const [{ system, tools }] = (await trial(workspace)).requests;
  expect(system).toContain('- release: Cuts a release: tags and notes.');
  expect(system).not.toContain('Bump');
  expect(tools.map(({ name }) => name)).toEqual(['run_shell_command', 'load_skill']);
});

test('a skill that is not registered adds nothing, unless there is no registration', async () => {
  const { requests, sandbox } = await trial(SEED);
  expect((await trial(edited(SEED, FILES), [], { sandbox })).requests).toEqual(requests);
  const bare = new Map([...edited(SEED, FILES)].filter(([file]) => /^(skills|systemprompt)/.test(file)));
  expect((await trial(bare)).requests[0].system).toContain('- release:');
});

test('the body and the files load on demand', async () => {
  const { results, failures } = await trial(workspace, [
    load(),
    load({ file: './notes.md' }),
    load({ file: '../../systemprompt.md' }),
    load({ file: 'logo.bin' }),
    load({ name: 'relase' }),
  ]);
  expect(results).toEqual([
    expect.stringMatching(
      /^Bump, then tag.\n\n.*logo.bin, notes.md, scripts\/bump.*\$AHE_WORKSPACE\/skills\/release\//,
    ),
    'Notes go in NEWS.',
    expect.stringContaining('release has no file ../../systemprompt.md'),
    expect.stringContaining('is not text'),
    expect.stringContaining('name must be one of: release'),
  ]);
  expect(failures).toEqual([false, false, true, true, true]);
});

test('its scripts run in the sandbox, even saved on Windows, and leave the working directory alone', async () => {
  const { results } = await trial(workspace, [shell('"$AHE_WORKSPACE/skills/release/scripts/bump"; ls -A')]);
  expect(results).toEqual(['bumped\n[exit code 0]']);
});

test('/name brings the instructions into a prompt', async () => {
  const harness = await loadHarness(workspace);
  expect(skillPrompt(harness, '/release version 2')).toMatch(/Bump, then tag.*version 2$/s);
  expect(skillPrompt(harness, '/usr/bin is full')).toBe('/usr/bin is full');
  expect(() => skillPrompt(harness, '/relase')).toThrow('no skill named relase. Did you mean release?');
});

describe('front matter', () => {
  test.for([
    ['description: Plain: with a colon', 'Plain: with a colon'],
    ['description: "Quoted \\"twice\\""', 'Quoted "twice"'],
    ['description: >-\n  Folded\n\n  lines\nlicense: MIT', 'Folded lines'],
    ['description:\n  On the next line', 'On the next line'],
    ['description: "Half" quoted', '"Half" quoted'],
    ['metadata:\n  description: nested', ''],
  ])('%j', ([lines, description]) => {
    expect(splitFrontMatter(`---\nname: a\n${lines}\n---\nBody\n---\nMore`)).toEqual({
      name: 'a',
      description,
      body: 'Body\n---\nMore',
    });
  });

  test('is required', async () => {
    await expect(loadHarness(edited(workspace, { 'skills/release/SKILL.md': '# Release' }))).rejects.toThrow(
      'skills/release/SKILL.md has no name',
    );
  });
});
