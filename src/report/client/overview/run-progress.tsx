import { useEffect, useState } from 'preact/hooks';
import type { Stage } from '../../../run/log/activity.js';
import { describeStageCount, describeStageTry } from '../../../workflows/text/stage.js';
import type { ReportProgress, RunFacts } from '../../data.js';
import { count, formatSeconds } from '../format.js';
import { useIsLive } from '../load-data.js';
import { Notice } from '../widgets.js';

const TICK_MS = 1000;

/** Where a run stands that is under way or was interrupted. Only a page that follows it can tell the time left. */
export function RunProgress({ run, progress }: { run: RunFacts; progress: ReportProgress }) {
  const { stage, stopped, lastModelError, errors, iterations, lastAt, minutesLeft } = progress;
  const now = useNow();
  const isRunning = run.status === 'running';
  const isTimed = useIsLive() && isRunning;
  const idleSeconds = Math.max(0, now - Date.parse(lastAt ?? run.createdAt)) / 1000;
  const stageSeconds = ((stage?.ends_at_ms ?? now) - now) / 1000;
  // The other commands are one stage, or have no plan of their whole length.
  const runSeconds = run.kind === 'evolve' && minutesLeft ? Math.max(60 * minutesLeft, stageSeconds) : 0;
  const rounds = run.rounds.filter(({ result }) => result).length;
  return (
    <aside aria-label="Progress">
      <h2>{isTimed ? 'Now' : isRunning ? 'When this was written' : 'Stopped in'}</h2>
      <h3>{stage?.label ?? (isRunning ? 'Between stages' : 'No stage')}</h3>
      {stage?.total !== undefined && <progress value={stage.done} max={stage.total} aria-label="Share of the stage" />}
      <p>
        {stage && describeStage(stage)}
        {isTimed && stageSeconds >= 1 && ` · about ${formatSeconds(stageSeconds)} left`}
      </p>
      {run.kind === 'evolve' && (
        <p>
          {rounds} of {count(iterations, 'round')} done.
          {isTimed &&
            runSeconds >= 1 &&
            ` About ${formatSeconds(runSeconds)} left in all, if it spends all that it may.`}
        </p>
      )}
      {errors > 0 && <Notice tone="warn">{count(errors, 'trial')} could not be scored.</Notice>}
      {stopped && !isRunning && <Notice tone="bad">{stopped.message}</Notice>}
      {lastModelError && <Notice tone="warn">The last model call failed: {lastModelError}</Notice>}
      <p class="muted small">Last active {idleSeconds < 10 ? 'just now' : `${formatSeconds(idleSeconds)} ago`}.</p>
    </aside>
  );
}

function describeStage(stage: Stage): string {
  const { done, passes, trying } = stage;
  const facts = [
    describeStageCount(stage),
    passes !== undefined && done > 0 && `${passes} passed`,
    trying && describeStageTry(trying),
  ];
  return facts.filter(Boolean).join(' · ');
}

function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return now;
}
