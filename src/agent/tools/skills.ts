import path from 'node:path';
import type { Harness } from '../../harness/load/load.js';
import type { Skill } from '../../harness/load/skill.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { renderPrompt } from '../../support/assets.js';
import { InputError } from '../../support/errors.js';
import { bullets, didYouMean, listSome } from '../../support/text/text.js';
import type { AgentAdditions } from './agent-additions.js';
import { hostTool, ToolError } from './tools.js';

const MAX_FILES_LISTED = 50;

/** A skill of the harness or of the task. */
export interface LoadableSkill {
  name: string;
  description: string;
  instructions(): string | Promise<string>;
  /** Takes a path from the skill's folder. Throws a `ToolError` if that has no text. */
  read(file: string): string | Promise<string>;
}

export function harnessSkill(skill: Skill, files: Snapshot): LoadableSkill {
  return { ...skill, instructions: () => instructionsOf(skill), read: (file) => resourceOf(skill, file, files) };
}

/** The prompt holds only names and descriptions. The rest costs tokens once it is asked for. */
export function skillParts(skills: readonly LoadableSkill[]): AgentAdditions {
  if (skills.length === 0) return {};
  const definition = {
    name: 'load_skill',
    description: "Gives a skill's instructions, or one of its other files.",
    readOnly: true,
    inputSchema: {
      type: 'object',
      required: ['name'],
      properties: {
        name: { type: 'string', enum: skills.map(({ name }) => name) },
        file: { type: 'string', description: 'One of the files that the instructions list.' },
      },
    },
  };
  const load = hostTool<{ name: string; file?: string }>(definition, ({ name, file }) => {
    const skill = skills.find((each) => each.name === name) as LoadableSkill;
    return file && file !== 'SKILL.md' ? skill.read(path.posix.normalize(file)) : skill.instructions();
  });
  const list = bullets(skills.map(({ name, description }) => `${name}: ${description}`));
  return { rules: renderPrompt('agent/skills', { skills: list }), tools: [load] };
}

/** Turns `/name rest` into that skill's instructions and the rest. Any other prompt is left as it is. */
export function skillPrompt({ skills }: Harness, prompt: string): string {
  const [command, name] = /^\/([\w.:-]+)(?:\s+|$)/.exec(prompt) ?? [];
  if (!command || !name) return prompt;
  const names = skills.map((each) => each.name.replaceAll(' ', '-'));
  const skill = skills[names.indexOf(name)];
  if (skill) {
    const request = prompt.slice(command.length);
    return renderPrompt('agent/use-skill', { name, instructions: instructionsOf(skill), request });
  }
  const hint = didYouMean(name, names) ?? (names.length > 0 ? `It has: ${listSome(names, 20)}.` : 'It has none.');
  throw new InputError(`The harness has no skill named ${name}. ${hint} To send the text as it is, put a space first.`);
}

function instructionsOf({ body, file, resources }: Skill): string {
  return withFileList(body, `$AHE_WORKSPACE/${path.posix.dirname(file)}`, resources);
}

export function withFileList(body: string, folder: string, files: readonly string[]): string {
  if (files.length === 0) return body;
  return `${body}\n\n${renderPrompt('agent/skill-files', { folder, files: listSome(files, MAX_FILES_LISTED) })}`;
}

function resourceOf({ name, file, resources }: Skill, wanted: string, files: Snapshot): string {
  if (!resources.includes(wanted)) {
    throw new ToolError(`${name} has no file ${wanted}. It has: ${listSome(resources, MAX_FILES_LISTED) || 'none'}.`);
  }
  const place = path.posix.join(path.posix.dirname(file), wanted);
  const text = fileText(files, place) ?? '';
  if (text.includes('\0')) throw new ToolError(`${wanted} is not text. Commands find it at $AHE_WORKSPACE/${place}.`);
  return text;
}
