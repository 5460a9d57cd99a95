import { posix } from 'node:path';
import { splitFrontMatter } from '../harness/load/skill.js';
import { decodeText } from '../support/text/encoding.js';
import { oneLine } from '../support/text/text.js';
import type { Warn, Warning } from '../support/warning.js';
import { RecoverableError } from './loop/ending.js';
import { type AgentMachine, type MachineAccess, machineAccess } from './machine.js';
import { type LoadableSkill, withFileList } from './tools/skills.js';
import { ToolError } from './tools/tools.js';

const MAX_SKILLS = 100;
const MAX_KILOBYTES = 256;
const MAX_FILES = 1000;
/** These two are the Agent Skills format's own limits. */
const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_LENGTH = 1024;

const LIST_FOLDERS = `cd "$FOLDER" || exit; for file in */SKILL.md; do [ ! -f "$file" ] || printf '%s\\n' "$file"; done`;
const READ_FILE = `[ -f "$FILE" ] || { echo 'there is no such file' >&2; exit 1; }; head -c ${MAX_KILOBYTES * 1024 + 1} <"$FILE"`;
const LIST_FILES = `cd "$FOLDER" && find -L . -type f ! -path ./SKILL.md | head -n ${MAX_FILES}`;

export interface TaskSkill {
  name: string;
  description: string;
  body: string;
  /** In the sandbox. */
  folder: string;
}

export interface TaskSkills {
  /** As commands see it. */
  skillsDir?: string;
  skills: TaskSkill[];
}

/** Reads the skills in a folder of the sandbox, as the agent's user. What cannot be used is skipped with a warning. */
export async function readTaskSkills(
  stated: string,
  machine: AgentMachine,
  warn: Warn,
  signal: AbortSignal,
): Promise<TaskSkills> {
  const { root = '/', workdir } = machine.sandbox.paths;
  const skillsDir = posix.isAbsolute(stated) ? posix.join(root, posix.normalize(stated)) : posix.join(workdir, stated);
  const access = machineAccess(machine, signal);
  const listing = await access.exec(LIST_FOLDERS, { env: { FOLDER: skillsDir } });
  const files = listing.stdout.split('\n').filter(Boolean).sort();
  if (files.length === 0)
    warn(
      skipped(
        stated,
        `The task's skills_dir ${oneLine(stated)} has no skills. Have the image put NAME/SKILL.md there.`,
      ),
    );
  if (files.length > MAX_SKILLS)
    warn(
      skipped(
        `${stated}, past ${MAX_SKILLS}`,
        `The task's skills_dir ${oneLine(stated)} has over ${MAX_SKILLS} skills. The rest are skipped.`,
      ),
    );

  const skills: TaskSkill[] = [];
  for (const file of files.slice(0, MAX_SKILLS)) {
    try {
      const skill = await readSkill(posix.join(skillsDir, file), access);
      if (skills.some(({ name }) => name === skill.name))
        throw new RecoverableError(`another is named ${skill.name} too`);
      skills.push(skill);
    } catch (error) {
      if (!(error instanceof RecoverableError)) throw error;
      const skill = posix.join(stated, file);
      warn(skipped(skill, oneLine(`The task's skill ${skill} is skipped: ${error.message}.`)));
    }
  }
  return { skillsDir, skills };
}

/** Its other files stay in the sandbox, and are read when they are asked for. */
export function loadableTaskSkill(
  { name, description, body, folder }: TaskSkill,
  access: MachineAccess,
): LoadableSkill {
  return {
    name,
    description,
    async instructions() {
      const { stdout } = await access.exec(LIST_FILES, { env: { FOLDER: folder } });
      return withFileList(body, folder, (stdout.match(/(?<=^\.\/).+/gm) ?? []).sort());
    },
    async read(file) {
      if (/^(\/|\.\.(\/|$))/.test(file)) throw new ToolError(`Give a path inside the folder of ${name}.`);
      return readText(`${folder}/${file}`, access).catch((error) => {
        throw error instanceof RecoverableError
          ? new ToolError(`Cannot give ${folder}/${file}: ${error.message}.`)
          : error;
      });
    },
  };
}

async function readSkill(file: string, access: MachineAccess): Promise<TaskSkill> {
  const { name, description, body } = splitFrontMatter(await readText(file, access));
  if (!name || !description)
    throw new RecoverableError('it must start with a block between --- lines that gives name and description');
  if (name.length > MAX_NAME_LENGTH) throw new RecoverableError(`its name has over ${MAX_NAME_LENGTH} characters`);
  return { name, description: oneLine(description, MAX_DESCRIPTION_LENGTH), body, folder: posix.dirname(file) };
}

async function readText(file: string, access: MachineAccess): Promise<string> {
  const { stdout, stderr, exitCode } = await access.exec(READ_FILE, { env: { FILE: file } });
  if (exitCode !== 0) throw new RecoverableError(oneLine(stderr, 300) || 'it cannot be read');
  if (stdout.includes('\0')) throw new RecoverableError('it is not text');
  const bytes = Buffer.from(stdout);
  if (bytes.length > MAX_KILOBYTES * 1024) throw new RecoverableError(`it is larger than ${MAX_KILOBYTES} KB`);
  return decodeText(bytes);
}

function skipped(subject: string, message: string): Warning {
  return { code: 'task_skill_skipped', subject, message };
}
