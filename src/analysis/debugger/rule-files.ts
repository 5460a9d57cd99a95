// The text that an agent was given to work by: from its harness, or failing that from its trace.

import type { OpenTrace } from '../../evaluation/store/trace-reader.js';
import { isPromptFile } from '../../harness/external/mentions.js';
import type { HarnessOutline } from '../../harness/harness.js';
import { withoutSecrets } from '../../harness/secrets/secrets.js';
import { fileText } from '../../harness/snapshot.js';
import { scrub } from '../../support/secrets.js';
import { formatLink } from '../../trace/link.js';
import { renderStep } from '../../trace/render.js';
import { containsRules } from './cli-context.js';

/** A shorter line could be in a trace by chance. */
const SHORTEST_DISTINCTIVE_LINE = 20;

/** When the agent gets a file, in the order in which the debugger's room is given out. */
export const LOADING_ORDER = ['always', 'loaded', 'in_folder', 'on_demand'] as const;

export interface RuleFile {
  /** Its path in the harness, or the link of the step that holds it. */
  file: string;
  text: string;
  loading: (typeof LOADING_ORDER)[number];
}

/** Every text file of a harness. `traces` tell which of those that are loaded on demand were. */
export function ruleFilesOfHarness(
  harness: HarnessOutline,
  secrets: readonly string[],
  traces: readonly OpenTrace[],
): RuleFile[] {
  const { spec, roles, registrations, wiring, needsCheckout } = harness;
  const files = withoutSecrets(harness.files);
  const hasInlineRules = spec
    ? Object.values(wiring.system_rules ?? {}).some((value) => typeof value === 'string')
    : ![...roles.values()].includes('system_rules');
  const seen = traces.flatMap(({ steps }) => steps.map((step) => renderStep(step)));
  const loadingOf = (file: string, text: string): RuleFile['loading'] => {
    const role = roles.get(file);
    const isNested = needsCheckout?.files.includes(file);
    if (registrations.includes(file)) return hasInlineRules ? 'always' : 'on_demand';
    if (role === 'system_rules' && !isNested) return 'always';
    if (role === 'long_term_memory' && (spec || !file.includes('/'))) return 'always';
    const line = role && isPromptFile(file) ? distinctiveLine(text) : undefined;
    if (line && seen.some((step) => step.includes(line))) return 'loaded';
    return role === 'system_rules' ? 'in_folder' : 'on_demand';
  };
  // The files at the top import the others, and so are read first.
  const depth = (file: string) => file.split('/').length;
  return [...files.keys()]
    .sort()
    .sort((a, b) => depth(a) - depth(b))
    .map((file) => ({ file, text: scrub(fileText(files, file) ?? '', secrets) }))
    .filter(({ text }) => text.trim() && !text.includes('\0'))
    .map(({ file, text }) => ({ file, text, loading: loadingOf(file, text) }));
}

/** What the agent was told before it first spoke, other than its task. */
export function ruleFilesOfTrace({ link, steps }: OpenTrace): RuleFile[] {
  return stepsBeforeReply(steps)
    .filter(({ source, message }) => message.trim() && (source === 'system' || containsRules(message)))
    .map(({ step_id: step, message: text }) => ({ file: formatLink({ ...link, step }), text, loading: 'always' }));
}

export function stepsBeforeReply(steps: OpenTrace['steps']): OpenTrace['steps'] {
  const firstReply = steps.findIndex(({ source }) => source === 'agent');
  return steps.slice(0, firstReply === -1 ? undefined : firstReply);
}

/** The longest line below the front matter, which is in every prompt whether the file is loaded or not. */
function distinctiveLine(text: string): string | undefined {
  const lines = text.replace(/^---\n.*?\n---/s, '').split('\n');
  const longest = lines.map((line) => line.trim()).reduce((most, line) => (line.length > most.length ? line : most));
  return longest.length >= SHORTEST_DISTINCTIVE_LINE ? longest : undefined;
}
