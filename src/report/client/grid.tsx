import type { GridColumn, ReportData, TaskGrid, TrialCell } from '../data.js';
import type { SelectedDigest } from './digest/selected-digest.js';
import { count, mixtureName, percent, STATUSES } from './format.js';
import { hrefTo } from './routes.js';
import { useRemembered } from './view-state/view-state.js';
import { Filter, TrialSquare, useFirst } from './widgets.js';

/** Errors say nothing of a task, so they are left out. */
function rateOf(trials: readonly TrialCell[] = []): number | undefined {
  const scored = trials.filter(({ status }) => status === 'pass' || status === 'fail');
  return scored.length > 0 ? scored.filter(({ status }) => status === 'pass').length / scored.length : undefined;
}

const ratesOf = (cells: TrialCell[][]) => cells.flatMap((cell) => rateOf(cell) ?? []);
const trendOf = (cells: TrialCell[][]) => (ratesOf(cells).at(-1) ?? 0) - (ratesOf(cells)[0] ?? 0);

/** `cells` are of the seed and the harnesses that rounds ended with, and `mixed` of the mixtures. */
const VIEWS: Record<string, (cells: TrialCell[][], mixed: TrialCell[][]) => boolean> = {
  'All tasks': () => true,
  'Failing at the end': (cells) => (ratesOf(cells).at(-1) ?? 1) < 1,
  'Passing more than at first': (cells) => trendOf(cells) > 0,
  'Passing less than at first': (cells) => trendOf(cells) < 0,
  'With errors': (cells, mixed) => [...cells, ...mixed].flat().some(({ status }) => status === 'error'),
};

type Wanted = (name: string, cells: TrialCell[][], mixed: TrialCell[][]) => boolean;

export function Grid({ report, selectedDigest }: { report: ReportData; selectedDigest: SelectedDigest }) {
  const [query, setQuery] = useRemembered('grid query', '');
  const [view, setView] = useRemembered('grid view', 'All tasks');
  const [hasCandidates, setCandidates] = useRemembered('grid candidates', false);
  const isWanted: Wanted = (name, cells, mixed) =>
    name.toLowerCase().includes(query.toLowerCase()) && Boolean(VIEWS[view]?.(cells, mixed));
  return (
    <>
      <h1>Tasks</h1>
      <p class="muted legend">
        Each square is a trial, and opens its trace.{' '}
        {Object.values(STATUSES).map(({ word, sign, tone }) => (
          <span key={word}>
            <span class={`square ${tone}`}>{sign}</span> {word}
          </span>
        ))}
      </p>
      <div class="controls">
        <Filter value={query} onChange={setQuery} />
        <select aria-label="Which tasks" value={view} onChange={(event) => setView(event.currentTarget.value)}>
          {Object.keys(VIEWS).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {report.digests.length > 1 && (
          <label>
            Names open the digest of{' '}
            <select value={selectedDigest.id} onChange={(event) => selectedDigest.choose(event.currentTarget.value)}>
              {report.digests.map(({ id, label }) => (
                <option key={id} value={id}>
                  {label}
                </option>
              ))}
            </select>
          </label>
        )}
        {report.grids[0]?.columns.some(({ isCandidate }) => isCandidate) && (
          <label>
            <input type="checkbox" checked={hasCandidates} onChange={() => setCandidates(!hasCandidates)} /> Also the
            harnesses that were only tried
          </label>
        )}
      </div>
      {report.grids.map((grid, index) => (
        <GridTable
          key={grid.title}
          grid={{ ...grid, columns: grid.columns.filter(({ isCandidate }) => hasCandidates || !isCandidate) }}
          isWanted={isWanted}
          digest={index === 0 ? selectedDigest.id : undefined}
        />
      ))}
    </>
  );
}

function GridTable(props: { grid: TaskGrid; isWanted: Wanted; digest?: string }) {
  const { title, tasks, columns } = props.grid;
  const { isWanted, digest } = props;
  const line = columns.filter(({ isCandidate, mixtures }) => !isCandidate && !mixtures);
  const mixed = columns.filter(({ mixtures }) => mixtures);
  const rows = tasks
    .map((task, row) => ({ ...task, row }))
    .filter(({ name, row }) =>
      isWanted(
        name,
        line.map(({ cells }) => cells[row] ?? []),
        mixed.map(({ cells }) => cells[row] ?? []),
      ),
    );
  const [shown, more] = useFirst(title, rows);
  return (
    <section class="card">
      <h2>
        {title} · {rows.length < tasks.length && `${rows.length} of `}
        {tasks.length}
      </h2>
      <div class="scrolls tall">
        <table class="grid" onKeyDown={moveByArrow}>
          <thead>
            <tr>
              <th scope="col">Task</th>
              {columns.map((column) => (
                <th
                  key={column.harness}
                  scope="col"
                  class={column.mixtures && 'mixed'}
                  title={
                    column.mixtures
                      ? `Point at a trial for the ${column.leavesOut ? 'parts that it left out' : 'changes that it carried'}`
                      : `Harness ${column.harness}`
                  }
                >
                  {column.label}
                  <small>{describeColumn(column)}</small>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ name, slug, row }) => (
              <tr key={slug}>
                <th scope="row">{digest ? <a href={hrefTo.digest(digest, slug)}>{name}</a> : name}</th>
                {columns.map(({ harness, cells, ...column }) => (
                  <td key={harness}>
                    {cells[row]?.map((trial) => (
                      <TrialSquare
                        key={`${trial.harness}/${trial.n}`}
                        harness={harness}
                        task={slug}
                        mixture={mixtureName(column, trial.harness)}
                        {...trial}
                      />
                    ))}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length === 0 && <p class="muted">No task matches.</p>}
      {more}
    </section>
  );
}

function describeColumn({ score, cells, mixtures }: GridColumn): string {
  if (score) return percent(score.rate);
  if (mixtures) return count(cells.flat().length, 'trial');
  const tried = cells.filter(({ length }) => length > 0).length;
  return tried < cells.length ? `${tried} of ${count(cells.length, 'task')}` : count(cells.flat().length, 'trial');
}

function moveByArrow(event: KeyboardEvent): void {
  const from = event.target as HTMLAnchorElement;
  const cell = from.closest<HTMLTableCellElement>('td, th');
  const row = from.closest('tr');
  if (!cell || !row || event.altKey || event.metaKey) return;
  const links = [...row.querySelectorAll('a')];
  const inColumn = (direction: 'previousElementSibling' | 'nextElementSibling') => {
    for (let other = row[direction]; other; other = other[direction]) {
      const link = other.children[cell.cellIndex]?.querySelector('a');
      if (link) return link;
    }
    return undefined;
  };
  const target = {
    ArrowLeft: links[links.indexOf(from) - 1],
    ArrowRight: links[links.indexOf(from) + 1],
    ArrowUp: inColumn('previousElementSibling'),
    ArrowDown: inColumn('nextElementSibling'),
  }[event.key];
  if (!target) return;
  event.preventDefault();
  target.focus();
}
