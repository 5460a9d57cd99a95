// OpenHands' traces: the actions of version 0.x, and the events of the SDK that 1.x runs on.

import { readdirSync } from 'node:fs';
import path from 'node:path';
import { asId, asObject, asObjects, asString, type JsonObject } from '../../../support/formats/lenient-json.js';
import { oneLine } from '../../../support/text/text.js';
import { contentAsText } from '../../builder/values.js';
import { entriesInside, readJsonFolder, sortByNumber } from '../../files/folder.js';
import type { Trajectory } from '../../trace.js';
import type { TraceFormat } from '../format.js';
import { statusFromResolved, sweBenchResult } from '../swe-bench.js';
import { isActionEvent, readActions } from './actions.js';
import type { OpenHandsRun } from './run.js';
import { isSdkEvent, SdkEventReader } from './sdk-events.js';

const EVENT_FILE = /^(\d+|event-\d+-.*)\.json$/;
const FIRST_EVENT_FILE = /^(0|event-0+-.*)\.json$/;
const SECOND_FORM = /^output\.(critic_attempt_\d+|with_completions|swebench_eval)\.jsonl$/;

const isEvent = (value: JsonObject) =>
  isSdkEvent(value) || (isActionEvent(value) && 'source' in value && ('id' in value || 'args' in value));

/** A list of events: bare, as the server gives it, or as one instance in an evaluation's `output.jsonl`. */
export const openHands: TraceFormat = {
  name: 'openhands',
  title: 'OpenHands',
  isWholeInValue: true,
  recognises(value) {
    const row = asObject(value);
    const isInstance = 'git_patch' in row || 'instance_id' in row;
    if (eventsIn(value).some((event) => isEvent(event) || (isInstance && isActionEvent(event)))) return true;
    return Boolean(row.instance_id && row.test_result && (row.error || asObject(row.metadata).agent_class));
  },
  read([value]) {
    const { metrics, error, metadata } = asObject(value);
    const { llm_config, llm = llm_config } = asObject(metadata);
    const run = { metrics: asObjects([metrics]), error: asString(error), model: asString(asObject(llm).model) };
    return readEvents(eventsIn(value), run);
  },
  ownersOf(file) {
    const { dir, base } = path.parse(file);
    if (path.basename(dir) === 'event_cache') return [path.join(dir, '..', 'events', '0.json')];
    return SECOND_FORM.test(base) ? [path.join(dir, 'output.jsonl')] : [];
  },
  resultOf(value, file) {
    const row = asObject(value);
    const [task, error, tested] = [asId(row.instance_id), asString(row.error), asObject(row.test_result)];
    if (!task) return {};
    const reports = [`${path.parse(file).name}.report.json`, 'report.json'];
    const status =
      statusFromResolved(asObject(row.report).resolved ?? asObject(tested.report).resolved ?? tested.resolved) ??
      statusFromResolved(tested.score ?? tested.success) ??
      (error && eventsIn(row).length === 0 ? 'error' : sweBenchResult(task, file, tested.git_patch, reports).status);
    return { task, ...(status && { status }), ...(error && { reason: oneLine(error, 1000) }) };
  },
};

/** An event on each line, or in each file of a conversation's folder, for which its first file stands. */
export const openHandsEvents: TraceFormat = {
  name: 'openhands-events',
  title: 'OpenHands',
  recognises: (value) => isEvent(asObject(value)),
  read: (values, file) =>
    EVENT_FILE.test(path.basename(file)) ? readConversation(path.dirname(file)) : readEvents(asObjects(values), {}),
  ownersOf(file) {
    if (!EVENT_FILE.test(path.basename(file))) return [];
    const first = firstEventIn(path.dirname(file));
    if (first && first !== file) return [first];
    const above = path.dirname(conversationOf(path.dirname(file)));
    const parent = path.basename(above) === 'subagents' ? firstEventIn(path.join(above, '..', 'events')) : undefined;
    return parent ? [parent] : [];
  },
  resultOf: (_, file) =>
    EVENT_FILE.test(path.basename(file)) ? { task: path.basename(conversationOf(path.dirname(file))) } : {},
};

/** The oldest evaluations list pairs of an action and its observation. */
function eventsIn(value: unknown): JsonObject[] {
  const { history, trajectory, events, items } = asObject(value);
  const list = history ?? trajectory ?? events ?? items ?? value;
  return Array.isArray(list) ? asObjects(list.flat()) : [];
}

function readEvents(events: JsonObject[], run: OpenHandsRun, subAgents: Trajectory[] = []): Trajectory {
  return events.some(isSdkEvent) ? new SdkEventReader(events).finish(run, subAgents) : readActions(events, run);
}

/** The SDK keeps the model and the tokens in `base_state.json`, and each sub-agent's conversation in `subagents/`. */
async function readConversation(dir: string): Promise<Trajectory> {
  const root = conversationOf(dir);
  const [state = {}] = await readJsonFolder(root, root, /^base_state\.json$/);
  const subAgents: Trajectory[] = [];
  for (const entry of await entriesInside(path.join(root, 'subagents'), root)) {
    const events = path.join(root, 'subagents', entry.name, 'events');
    if (entry.isDirectory() && firstEventIn(events)) subAgents.push(await readConversation(events));
  }
  const { usage_to_metrics, service_to_metrics } = asObject(state.stats);
  const run = {
    metrics: asObjects(Object.values(asObject(usage_to_metrics ?? service_to_metrics))),
    model: asString(asObject(asObject(state.agent).llm).model),
    session: contentAsText(state.id) || path.basename(root),
  };
  return readEvents(await readJsonFolder(dir, root, EVENT_FILE), run, subAgents);
}

function conversationOf(dir: string): string {
  return path.resolve(dir, path.basename(path.resolve(dir)) === 'events' ? '..' : '.');
}

function firstEventIn(dir: string): string | undefined {
  try {
    const names = readdirSync(dir);
    const first =
      names.find((name) => FIRST_EVENT_FILE.test(name)) ?? sortByNumber(names).find((name) => EVENT_FILE.test(name));
    return first && path.join(dir, first);
  } catch {
    return undefined;
  }
}
