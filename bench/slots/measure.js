// Works out how busy the slots were. bench/README.md defines each figure.
const sum = (values) => values.reduce((total, value) => total + value, 0);
const lengthOf = ({ start, end }) => end - start;
const covers = ({ start, end }, time) => start <= time && time < end;

/** A batch with fewer trials than this for each slot is mostly tail, in any order. */
export const TRIALS_PER_SLOT = 4;

/** The mean of `valueAt` over the time that any of `windows` covers. It changes only at the ends of `spans`. */
function meanOver(windows, spans, valueAt) {
  const times = [...new Set([...windows, ...spans].flatMap(({ start, end }) => [start, end]))].sort((a, b) => a - b);
  const pieces = times
    .slice(1)
    .map((end, index) => ({ start: times[index], end }))
    .filter(({ start }) => windows.some((window) => covers(window, start)));
  return sum(pieces.map((piece) => lengthOf(piece) * valueAt(piece.start))) / sum(pieces.map(lengthOf));
}

export function measure({ start, end, trials, batchStarts, builds, digests }, slots) {
  const batches = batchStarts.map((begun, index) => {
    const span = { start: begun, end: batchStarts[index + 1] ?? end };
    // A trial that holds a slot before its image is built is not at work.
    const own = trials
      .filter((trial) => covers(span, trial.start))
      .map((trial) => {
        const ready = Math.max(begun, builds.get(trial.task)?.end ?? 0);
        return { ...trial, ready, start: Math.max(trial.start, ready) };
      });
    return { start: begun, end: Math.max(...own.map((trial) => trial.end)), trials: own };
  });
  const lastEndOf = (task) => Math.max(...batches[0].trials.filter((each) => each.task === task).map(({ end }) => end));
  const running = batches.flatMap((batch) => batch.trials);
  const work = [...running, ...digests.map((digest) => ({ ...digest, ready: lastEndOf(digest.task) }))];
  const busyOver = (windows) =>
    meanOver(windows, work, (time) => Math.min(slots, work.filter((job) => covers(job, time)).length) / slots);
  const besideTrials = (spans) =>
    sum(
      spans.map(
        (span) =>
          lengthOf(span) * meanOver([span], running, (time) => Number(running.some((trial) => covers(trial, time)))),
      ),
    ) / sum(spans.map(lengthOf));
  const boundOf = (jobs) => Math.max(sum(jobs.map(lengthOf)) / slots, ...jobs.map(lengthOf));
  const wide = batches.filter((batch) => batch.trials.length >= TRIALS_PER_SLOT * slots);
  const lengths = running.map(lengthOf).sort((a, b) => a - b);

  return {
    trials: running.length,
    medianMs: lengths[lengths.length >> 1],
    longestMs: lengths.at(-1),
    batches: batches.length,
    wideBatches: wide.length,
    whileReady: busyOver(work.map((job) => ({ start: job.ready, end: job.start }))),
    inWideBatches: busyOver(wide),
    inWholeRun: busyOver([{ start, end }]),
    batchesOverBound: sum(batches.map(lengthOf)) / sum(batches.map((batch) => boundOf(batch.trials))),
    wallMs: end - start,
    boundMs: boundOf(work),
    buildsOverlapped: besideTrials([...builds.values()]),
    digestsOverlapped: besideTrials(digests),
  };
}
