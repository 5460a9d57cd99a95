import path from 'node:path';
import { renderDetail } from '../../../analysis/digest/detail.js';
import { QUOTES_ARE_DATA_NOTE } from '../../../analysis/digest/markdown.js';
import { renderOverview } from '../../../analysis/digest/overview.js';
import { ANALYSIS_FILE, analysisFormat, DETAILS_FOLDER } from '../../../analysis/record.js';
import { analysisWithoutTasks } from '../../../analysis/without-tasks.js';
import type { Task } from '../../../dataset/task/task.js';
import { comparableText, minedFixesOf } from '../../../evolver/leaks/mined-fix.js';
import { HeldOutNames, LEFT_OUT } from '../../../evolver/leaks/task-names.js';
import type { UserNote } from '../../../evolver/notes.js';
import { InputError } from '../../../support/errors.js';
import { displayPath, readStored, readTextIfPresent } from '../../../support/files/files.js';
import { findLinks } from '../../../trace/link.js';

/** Keeps the held-out tasks out of notes, which may be the analysis of an `ahe eval` that ran them all. */
export class HeldOutFilter {
  hasDropped = false;
  readonly #names: HeldOutNames;

  constructor(private readonly tasks: readonly Task[]) {
    this.#names = new HeldOutNames(tasks);
  }

  /** The overview as it was saved, or else one written afresh from the other tasks. Then the tasks' pages. */
  async pagesOfAnalysis(dir: string): Promise<UserNote[]> {
    const whole = await readStored(path.join(dir, ANALYSIS_FILE), analysisFormat);
    if (!whole) return [];
    const rest = analysisWithoutTasks(whole, ({ task }) => this.#isTask(task));
    const isWhole = rest.tasks.length === whole.tasks.length;
    this.hasDropped ||= !isWhole;
    if (!isWhole && rest.tasks.length === 0) return [];
    const overview = isWhole ? await readTextIfPresent(path.join(dir, 'overview.md')) : renderOverview(rest);
    const details = rest.tasks
      .filter(({ outcome }) => outcome !== 'passed')
      .map((task) => ({ file: `${DETAILS_FOLDER}/${task.slug}.md`, text: renderDetail(task), is_detail: true }));
    return [{ file: 'overview.md', text: overview ?? '', is_detail: false }, ...details];
  }

  /** Not a file that is named after a held-out task. Throws for a digest of one, which cannot be taken apart. */
  admits(place: string, file: string, text: string): boolean {
    if (text.includes(QUOTES_ARE_DATA_NOTE) && this.#mentionsTask(text)) {
      throw new InputError(
        `${displayPath(place)} is from an analysis of tasks that this run holds out. ` +
          'Give --notes the whole folder that `ahe analyze` wrote, from which those can be left out.',
      );
    }
    const isNamed = this.#names.areIn(file);
    this.hasDropped ||= isNamed;
    return !isNamed;
  }

  /** Without the lines that name a held-out task or hold its fix, as the log of the session that made the fix may. */
  async lines(text: string): Promise<string> {
    const compared = comparableText(text);
    const fixes = (await minedFixesOf(this.tasks)).filter((fix) => fix.partIn(compared));
    const tells = (line: string) => this.#mentionsTask(line) || fixes.some((fix) => fix.partIn(comparableText(line)));
    const rest = text.replace(/^.+$/gm, (line) => (tells(line) ? LEFT_OUT : line));
    this.hasDropped ||= rest !== text;
    return rest;
  }

  #mentionsTask(text: string): boolean {
    return this.#names.areIn(text) || findLinks(text).some(({ task }) => this.#isTask(task));
  }

  /** An analysis of loose trace files names each by its path. */
  #isTask(named: string): boolean {
    const parts = [named, ...named.split(/\/|__/)];
    return (
      this.#names.areIn(named) || this.tasks.some(({ name, slug }) => parts.includes(name) || parts.includes(slug))
    );
  }
}
