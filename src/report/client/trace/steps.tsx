import type { ComponentChildren } from 'preact';
import { traceActions } from '../../../analysis/actions/actions.js';
import type { Step, Trajectory } from '../../../trace/trace.js';
import { count, formatCompact, formatSeconds } from '../format.js';
import { Badge, Disclosure, FoldedText } from '../widgets.js';

type Call = NonNullable<Step['tool_calls']>[number];
type Result = NonNullable<Step['observation']>['results'][number];

/** One of a step's texts, with the message, call or result that it belongs to. */
export interface StepText {
  of: Step | Call | Result;
  text: string;
  kind: string;
}

type Draw = (text: StepText) => ComponentChildren;

interface StepProps {
  step: Step;
  number: number;
  /** The trace that it is a step of. */
  within: Trajectory;
  /** No link leads to a sub-agent's steps. */
  href?: string;
  isTarget?: boolean;
  /** Draws each text but the reasoning. */
  draw?: Draw;
}

export const authorOf = ({ extra, source }: Step) => (extra?.middleware ? `middleware ${extra.middleware}` : source);
export const hasError = ({ observation }: Step) => observation?.results.some(({ extra }) => extra?.is_error);
export const hasMiddleware = ({ extra }: Step) => Boolean(extra?.middleware || extra?.interventions?.length);

/** For a narrow list: a command, or else the tool and the telling end of what it was given. */
export function stepSummary(step: Step): string {
  const [action] = traceActions([step]);
  if (!action) return `${authorOf(step)}: ${step.message}`.slice(0, 80);
  const subject = Object.values(action.arguments).find((value) => typeof value === 'string') ?? '';
  return (action.command || `${action.tool} ${subject.replace(/^\/\S*\/(?=[^\s/]+$)/, '')}`).slice(0, 80);
}

export const drawFolded: Draw = ({ text, kind }) => <FoldedText text={text} kind={kind} />;

export function StepView({ step, number, within, href, isTarget, draw = drawFolded }: StepProps) {
  const { message, reasoning_content: reasoning, tool_calls: calls = [], metrics } = step;
  const results = step.observation?.results ?? [];
  const resultsOf = (call?: Call) =>
    results
      .filter((result) => calls.find(({ tool_call_id: id }) => id === result.source_call_id) === call)
      .map((result, index) => <ResultView key={index} result={result} within={within} draw={draw} />);
  return (
    <section
      class={`step ${step.extra?.middleware ? 'middleware' : step.source}`}
      aria-label={`Step ${number}`}
      aria-current={isTarget ? 'step' : undefined}
      tabIndex={-1}
    >
      <header>
        <a href={href}>Step {number}</a>
        <strong>{authorOf(step)}</strong>
        {metrics?.prompt_tokens !== undefined && (
          <span>
            {formatCompact(metrics.prompt_tokens)} tokens in, {formatCompact(metrics.completion_tokens ?? 0)} out
          </span>
        )}
      </header>
      {reasoning && <FoldedText text={reasoning} kind="message reasoning" />}
      {message && draw({ of: step, text: message, kind: 'message' })}
      {calls.map((call, index) => (
        <div key={index} class="call">
          <CallView call={call} draw={draw} />
          {resultsOf(call).length > 0 ? resultsOf(call) : <p class="label">No result</p>}
        </div>
      ))}
      {resultsOf(undefined)}
      {step.extra?.interventions?.map((note, index) => (
        <p key={index} class="intervention">
          <span class="author">Middleware</span> {note}
        </p>
      ))}
    </section>
  );
}

export function inputOf({ arguments: given, extra }: Call): string {
  const entries = Object.entries(given);
  const lines = entries.map(([key, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return entries.length === 1 ? text : `${key}: ${text}`;
  });
  return extra?.malformed_arguments ?? lines.join('\n');
}

function CallView({ call, draw }: { call: Call; draw: Draw }) {
  const { function_name: name, arguments: given, extra } = call;
  const [names, text] = [Object.keys(given), inputOf(call)];
  return (
    <>
      <p class="label">
        <code>{name}</code> {names.length === 1 && names[0]}
        {extra?.malformed_arguments !== undefined && <Badge word="malformed arguments" tone="bad" />}
      </p>
      {text && draw({ of: call, text, kind: 'input' })}
    </>
  );
}

function ResultView({ result, within, draw }: { result: Result; within: Trajectory; draw: Draw }) {
  const { content, extra = {}, subagent_trajectory_ref: refs = [] } = result;
  const nested = within.subagent_trajectories?.filter((each) =>
    refs.some((ref) => ref.trajectory_id === each.trajectory_id),
  );
  return (
    <>
      {nested?.map((trajectory) => (
        <SubAgentSteps key={trajectory.trajectory_id} trajectory={trajectory} />
      ))}
      <p class="label">
        {extra.is_error ? <Badge word="error" tone="bad" /> : 'Result'}
        {extra.duration_ms !== undefined && ` · ${formatSeconds(extra.duration_ms / 1000)}`}
        {extra.images?.map((image) => ` · image: ${image}`)}
      </p>
      {draw({ of: result, text: content || '(empty)', kind: extra.is_error ? 'output failed' : 'output' })}
    </>
  );
}

function SubAgentSteps({ trajectory }: { trajectory: Trajectory }) {
  const { agent, steps } = trajectory;
  return (
    <Disclosure
      name={`sub-agent ${trajectory.trajectory_id}`}
      kind="sub-agent"
      summary={`Sub-agent ${agent.name}, ${count(steps.length, 'step')}`}
    >
      {() => (
        <>
          {steps.map((step, index) => (
            <StepView key={index} step={step} number={index + 1} within={trajectory} />
          ))}
          <UncalledSubAgents trajectory={trajectory} />
        </>
      )}
    </Disclosure>
  );
}

/** Those that no step's result names, such as one that middleware started. */
export function UncalledSubAgents({
  trajectory: { steps, subagent_trajectories: nested = [] },
}: {
  trajectory: Trajectory;
}) {
  const results = steps.flatMap(({ observation }) => observation?.results ?? []);
  const called = results.flatMap(({ subagent_trajectory_ref: refs = [] }) => refs.map((ref) => ref.trajectory_id));
  return (
    <>
      {nested
        .filter(({ trajectory_id: id = '' }) => !called.includes(id))
        .map((each, index) => (
          <SubAgentSteps key={index} trajectory={each} />
        ))}
    </>
  );
}
