import { findLinks } from '../trace/link.js';
import { FINDING_KINDS } from './first-pass/kinds.js';
import { type Analysis, mayHaveFailed, type Pattern, type TaskAnalysis } from './record.js';

const MAX_LINKS = 4;

/** Tasks that the model puts down to one cause. */
export type DiagnosisGroup = Pick<Pattern, 'id' | 'title' | 'explanation' | 'component' | 'suggestion' | 'tasks'>;

/** The model's groups, and the first pass's findings on the tasks that are in none, by the tasks that they cost. */
export function rankPatterns(
  tasks: readonly TaskAnalysis[],
  groups: readonly DiagnosisGroup[],
  { iteration, previous }: { iteration?: number; previous?: Analysis },
): Pick<Analysis, 'patterns' | 'former_patterns'> {
  const grouped = new Set(groups.flatMap((group) => group.tasks));
  const found = [
    ...groups.map((group) => ({ ...group, origin: 'model' as const, ...membersOf(group, tasks) })),
    ...firstPassPatterns(tasks.filter(({ task }) => !grouped.has(task))),
  ].filter(({ evidence }) => evidence.length > 0);
  const shareLost = new Map(
    tasks.map(({ task, rollouts }) => [task, rollouts.filter(mayHaveFailed).length / rollouts.length]),
  );
  const lost = (pattern: Pattern) => pattern.tasks.reduce((sum, task) => sum + (shareLost.get(task) ?? 0), 0);
  const earlier = knownPatterns(previous);
  const patterns = found
    .sort((a, b) => b.tasks.length - a.tasks.length || lost(b) - lost(a))
    .map((pattern) => {
      const known = earlier.find(({ id }) => id === pattern.id);
      const tasks_before = known && iteration !== undefined ? known.tasks.length : undefined;
      return { ...pattern, since: known?.since ?? iteration, tasks_before };
    });
  const former_patterns = earlier
    .filter(({ id }) => !patterns.some((pattern) => pattern.id === id))
    .map((pattern) => ({ ...pattern, tasks: [], evidence: [], tasks_before: pattern.tasks.length }));
  return { patterns, former_patterns };
}

export function knownPatterns(analysis?: Analysis): Pattern[] {
  return [...(analysis?.patterns ?? []), ...(analysis?.former_patterns ?? [])];
}

function membersOf(group: DiagnosisGroup, tasks: readonly TaskAnalysis[]) {
  const members = tasks.filter(({ task }) => group.tasks.includes(task));
  return {
    tasks: members.map(({ task }) => task),
    evidence: members.flatMap((task) => bestEvidenceLink(task) ?? []).slice(0, MAX_LINKS),
  };
}

function firstPassPatterns(tasks: readonly TaskAnalysis[]): Pattern[] {
  return Object.entries(FINDING_KINDS).map(([id, { title, explanation, component, suggestion }]) => {
    const hits = tasks.flatMap(({ task, rollouts }) => {
      const [link] = rollouts
        .filter(mayHaveFailed)
        .flatMap((each) =>
          each.findings.filter(({ kind }) => kind === id).map(({ step }) => `${each.link}#step=${step}`),
        );
      return link ? { task, link } : [];
    });
    const evidence = hits.slice(0, MAX_LINKS).map(({ link }) => link);
    return {
      id,
      origin: 'first_pass',
      title,
      explanation,
      component,
      suggestion,
      tasks: hits.map(({ task }) => task),
      evidence,
    };
  });
}

/** The step that best shows a task's failure: the first that the model cites, else the first pass's, else the last. */
export function bestEvidenceLink({ diagnosis, rollouts }: TaskAnalysis): string | undefined {
  const failing = rollouts.filter((each) => mayHaveFailed(each) && each.steps > 0);
  const cited = diagnosis?.evidence.find(
    ({ link }) => findLinks(link)[0]?.step && failing.some((each) => link.startsWith(`${each.link}#`)),
  );
  const trial = failing.find(({ findings }) => findings.length > 0) ?? failing[0];
  return cited?.link ?? (trial && `${trial.link}#step=${trial.findings[0]?.step ?? trial.steps}`);
}
