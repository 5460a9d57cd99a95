import { parse } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { cli as claudeCode } from '../../src/external/clis/claude-code.js';
import { cli as codex } from '../../src/external/clis/codex.js';
import { fixedSettingsIn } from '../../src/harness/external/fixed-settings.js';
import { snapshotOf } from '../harness/fixtures.js';

const CONFIG = '.codex/config.toml';
const SETTINGS = '.claude/settings.json';
const PINNED = { reasoningEffort: 'low', contextTokens: 5 };

describe.each([undefined, '/app'])('with the checkout %s', (checkout) => {
  /** The script, and each file as the agent gets it. */
  function launch(cli, files, model) {
    const briefing = { instruction: '', task: { commands: [], skills: [] }, workspace: '/harness', checkout };
    const launched = cli.launch('program', snapshotOf(files), {
      ...briefing,
      model: { name: 'claude-opus-9', ...model },
    });
    const texts = (file) =>
      [launched.files.get(file), launched.inCheckout?.get(file)].flatMap((each) => each?.toString() ?? []);
    return { script: launched.script, texts };
  }

  const own = 'model_reasoning_effort = "high"\nmodel_context_window = 9\n';
  const profiles = '[profiles.p]\nmodel = "m"\nmodel_reasoning_effort = "xhigh"\n';
  it.each([
    [own, {}, ['high', 9]],
    [`${own}${profiles}`, {}, ['high', 9]],
    [`profile = "p"\n${own}${profiles}`, {}, ['xhigh', 9]],
    [`profile = "p"\n${own}${profiles}`, PINNED, ['low', 5]],
  ])('Codex is tuned by %j, under %j', (text, model, expected) => {
    const { texts } = launch(codex, { [CONFIG]: text }, model);
    const config = Object.assign({}, ...texts(CONFIG).map((each) => parse(each)));
    expect([config.model_reasoning_effort, config.model_context_window]).toEqual(expected);
    expect(Object.keys(config).filter((key) => /^(model|profiles?)$/.test(key))).toEqual([]);
  });

  it('Claude Code keeps its effort and thinking, unless ahe.yaml names an effort', () => {
    const tuning = { effortLevel: 'high', alwaysThinkingEnabled: false, modelSettings: { m: { effortLevel: 'max' } } };
    const env = { CLAUDE_CODE_EFFORT_LEVEL: 'max', MAX_THINKING_TOKENS: '0' };
    const text = JSON.stringify({ ...tuning, model: 'm', fastMode: true, env: { ...env, ANTHROPIC_MODEL: 'm' } });
    const given = (model) => JSON.parse(launch(claudeCode, { [SETTINGS]: text }, model).texts(SETTINGS)[0]);
    expect([given({}), given(PINNED)]).toEqual([{ ...tuning, env }, { env: {} }]);
  });

  it.each([
    [{}, { name: 'claude-opus-9[1m]' }, true],
    [{ model: 'opus[1m]' }, { name: 'claude-opus-9[1m]' }, true],
    [{ model: 'opus[1m]' }, {}, true],
    [{ model: 'sonnet', env: { ANTHROPIC_MODEL: 'claude-opus-9[1M]' } }, {}, true],
    [{ model: 'opus', env: { ANTHROPIC_DEFAULT_OPUS_MODEL: 'claude-opus-9[1m]' } }, {}, true],
    [{ model: 'sonnet[1m]' }, {}, false],
    [{ model: 'opus[1m]' }, PINNED, false],
  ])('Claude Code with %j, under %j, has the long window: %s', (settings, model, isLong) => {
    const { script } = launch(claudeCode, { [SETTINGS]: JSON.stringify(settings) }, model);
    expect(script).toContain(`'--model=claude-opus-9${isLong ? '[1m]' : ''}'`);
  });
});

it.each([
  [{ [SETTINGS]: '{"ultracode": true}' }, `ultracode in ${SETTINGS}`],
  [{ [SETTINGS]: '{"modelSettings": {}}' }, `modelSettings in ${SETTINGS}`],
  [{ [CONFIG]: 'model_context_window = 9' }, `model_context_window in ${CONFIG}`],
  [{ '.codex/roles/a.toml': 'model_verbosity = "low"' }, 'model_verbosity in .codex/roles/a.toml'],
  [
    {
      [CONFIG]: '[agents.a]\nconfig_file = "./hooks/a.toml"',
      '.codex/hooks/a.toml': 'model_reasoning_effort = "high"',
    },
    'model_reasoning_effort in .codex/hooks/a.toml',
  ],
])('the tuning in %j is fixed', (files, setting) => {
  expect(
    Object.keys(
      fixedSettingsIn({ name: setting.includes('.codex') ? 'codex' : 'claude-code' }, snapshotOf(files), [
        SETTINGS,
        CONFIG,
      ]),
    ),
  ).toEqual([setting]);
});
