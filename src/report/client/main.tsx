// The report's pages, which run in the browser. There is a folder for each page.

import { render } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { findLinks } from '../../trace/link.js';
import { DATA_PATHS, type IncludedTraces, type ReportData } from '../data.js';
import { Changes } from './change/change.js';
import { Digests } from './digest/digest.js';
import { type SelectedDigest, useSelectedDigest } from './digest/selected-digest.js';
import { count } from './format.js';
import { Grid } from './grid.js';
import { isFile, LiveVersion, useData, useIsLive, useLiveVersion } from './load-data.js';
import { Overview } from './overview/overview.js';
import { PairPage } from './pair/pair.js';
import { TaskNames } from './prose.js';
import { hrefTo, type PageRoute, useRoute } from './routes.js';
import { TracePage } from './trace/trace.js';
import { Section } from './view-state/opened.js';
import { restoreTheme, switchTheme } from './view-state/theme.js';
import { Badge, Loading, Notice, UnreadFiles } from './widgets.js';
import './styles/index.css';

const CUT_OFF = 'ahe view is not answering. This is what it last showed, and the page goes on when it is back.';

function App() {
  const following = useLiveVersion();
  if (!following) return null;
  return (
    <LiveVersion.Provider value={following}>
      <Loader isCutOff={following.isCutOff} />
    </LiveVersion.Provider>
  );
}

function Loader({ isCutOff }: { isCutOff: boolean }) {
  const { value: report, error, isLoading } = useData<ReportData>(DATA_PATHS.report);
  if (report) return <Frame report={report} error={isCutOff ? CUT_OFF : error} />;
  return <main>{isLoading ? <Loading /> : <Notice tone="bad">{error ?? 'No run was found.'}</Notice>}</main>;
}

function Frame({ report, error }: { report: ReportData; error?: string }) {
  const { name, run, grids, problems } = report;
  const route = useRoute();
  const selectedDigest = useSelectedDigest(report, route);
  const isLive = useIsLive();
  const page = route.page || (run ? 'overview' : 'digests');
  useEffect(() => {
    document.title = `${name} · ahe`;
  }, [name]);
  const tabs = {
    overview: run && hrefTo.overview,
    tasks: hrefTo.tasks,
    changes: (run?.kind === 'evolve' || Boolean(run?.rounds.length)) && hrefTo.changes(),
    digests: hrefTo.digest(selectedDigest.id),
  };
  const names = useMemo(
    () => new Map(grids.flatMap(({ tasks }) => tasks.map((task) => [task.slug, task.name]))),
    [grids],
  );
  return (
    <TaskNames.Provider value={names}>
      <header class="top">
        <strong>ahe</strong>
        <nav aria-label="Pages">
          {Object.entries(tabs).map(
            ([tab, href]) =>
              href && (
                <a key={tab} href={href} aria-current={tab === page ? 'page' : undefined}>
                  {tab.replace(/^./, (first) => first.toUpperCase())}
                </a>
              ),
          )}
        </nav>
        {report.isScripted && <Badge word="scripted model" tone="warn" />}
        {run && run.status !== 'finished' && (
          <Badge word={run.status === 'running' && isLive ? 'live' : 'unfinished'} tone="warn" />
        )}
        <LinkBox />
        <button type="button" onClick={switchTheme} aria-label="Switch between light and dark" title="Light or dark">
          ◐
        </button>
      </header>
      <main tabIndex={-1}>
        {error && <Notice tone="bad">{error}</Notice>}
        {report.isScripted && page === 'overview' && (
          <Notice tone="warn">The model in this run is scripted, so its scores say nothing about real models.</Notice>
        )}
        <UnreadFiles name="problems" problems={problems} />
        <Section name={[page, ...route.names].join('/').replace(/#step=\d+/g, '')}>
          <Page report={report} route={{ ...route, page }} selectedDigest={selectedDigest} />
        </Section>
      </main>
      {isFile() && <IncludedTracesNote />}
    </TaskNames.Provider>
  );
}

function Page({
  report,
  route,
  selectedDigest,
}: {
  report: ReportData;
  route: PageRoute;
  selectedDigest: SelectedDigest;
}) {
  const { page, names, links } = route;
  const { run } = report;
  const [link, other] = links;
  if (page === 'overview' && run) return <Overview report={report} run={run} />;
  if (page === 'tasks') return <Grid report={report} selectedDigest={selectedDigest} />;
  if (page === 'changes' && run) return <Changes rounds={run.rounds} id={names.join('/') || undefined} />;
  if (page === 'digests')
    return <Digests digests={report.digests} id={names[0] || selectedDigest.id} slug={names[1]} />;
  if (page === 'trace' && link) return <TracePage report={report} link={link} />;
  if (page === 'compare' && link && other) return <PairPage report={report} left={link} right={other} />;
  return <Notice tone="bad">This report has no such page.</Notice>;
}

/** Opens a link that is typed here, or pasted anywhere on the page. */
function LinkBox() {
  const box = useRef<HTMLInputElement>(null);
  const open = (text = '') => {
    const [link] = findLinks(text);
    if (link) location.assign(hrefTo.trace(link));
    if (link && box.current) box.current.value = '';
    return link !== undefined;
  };
  useLayoutEffect(() => {
    addEventListener('paste', (event) => open(event.clipboardData?.getData('text')) && event.preventDefault());
    addEventListener('keydown', (event) => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      box.current?.focus();
    });
  }, []);
  const onKeyDown = ({ key }: KeyboardEvent) => {
    const isWrong = key === 'Enter' && !open(box.current?.value);
    box.current?.setCustomValidity(isWrong ? 'A link looks like trace://harness/task/1#step=3' : '');
    box.current?.reportValidity();
  };
  return <input ref={box} aria-label="Open a trace link" placeholder="Paste a trace:// link" onKeyDown={onKeyDown} />;
}

function IncludedTracesNote() {
  const { value, isLoading } = useData<IncludedTraces>(DATA_PATHS.packing);
  if (isLoading) return <Loading />;
  if (!value) return null;
  const { included, leftOut, capMegabytes } = value;
  return (
    <footer class="muted small">
      {leftOut === 0 ? (
        `This file holds every trace: ${included.toLocaleString('en-US')}.`
      ) : (
        <>
          This file holds {count(included, 'trace')}, cited and failing ones first, and leaves out{' '}
          {leftOut.toLocaleString('en-US')} to keep them within {capMegabytes} MB. <code>ahe view</code> has them all.
        </>
      )}
    </footer>
  );
}

restoreTheme();
const root = document.getElementById('app');
if (root) render(<App />, root);
