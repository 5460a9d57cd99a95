import type { AgentReport, ComponentReport } from '../../audit/agent.js';
import type { AuditReport } from '../../audit/audit.js';
import { displayPath } from '../../support/files/files.js';
import { count, listSome, oneLine } from '../../support/text/text.js';
import { agentCliTitle } from '../../workflows/text/setup.js';
import type { Line } from '../terminal/terminal.js';
import { countFindings, describeProfile, NO_HARNESS, renderFindings } from './findings.js';

const MAX_FILES_SHOWN = 10;

const tokenCell = (tokens: number) => (tokens > 0 ? tokens.toLocaleString('en-US') : '').padStart(7);

export function renderAudit(report: AuditReport): Line[] {
  if (!report.has_harness) return [`${displayPath(report.workspace)}: ${NO_HARNESS}`, ...renderFindings(report)];
  const sections = report.agents.flatMap((agent) => {
    const title = agentCliTitle(agent.profile);
    return [...(title ? renderCli(agent, title, report) : renderLayout(report)), ...renderTokens(agent), ''];
  });
  return [...sections, ...renderFindings(report), `${countFindings(report)}.`];
}

/** A CLI requires no component, so there is no score, and what is absent goes unsaid. */
function renderCli(agent: AgentReport, title: string, { workspace }: AuditReport): Line[] {
  const rows = agent.components
    .filter(({ present, component }) => present && component !== 'tool_descriptions')
    .map(({ component, files, tokens }) => `${component.padEnd(22)}${tokenCell(tokens)}  ${listFiles(files)}`);
  return [
    [{ text: `${displayPath(workspace)}: ${title}`, tone: 'bold' }, ` (${describeProfile(agent)})`],
    '',
    ...(rows.length > 0
      ? [[{ text: `${'Component'.padEnd(22)} Tokens  Files`, tone: 'dim' as const }], ...rows, '']
      : []),
    describeTokens(agent),
  ];
}

function renderLayout(report: AuditReport): Line[] {
  const { workspace, score, components, manifests } = report;
  return [
    [{ text: `${displayPath(workspace)}: ${score.toFixed(1)}/10`, tone: 'bold' }, ` (${describeProfile(report)})`],
    '',
    [{ text: `${'Component'.padEnd(22)}${'Status'.padEnd(9)}Required Tokens  Files`, tone: 'dim' }],
    ...components.map(renderComponent),
    '',
    `${count(manifests, 'manifest')}. ${describeTokens(report)}`,
  ];
}

function renderComponent({ component, present, required, files, tokens }: ComponentReport): Line {
  const [text, tone] = present
    ? (['present', 'green'] as const)
    : required
      ? (['missing', 'red'] as const)
      : (['absent', 'dim'] as const);
  return [
    component.padEnd(22),
    { text: text.padEnd(9), tone },
    `${(required ? 'yes' : '').padEnd(8)}${tokenCell(tokens)}  ${listFiles(files)}`.trimEnd(),
  ];
}

function listFiles(files: readonly string[]): string {
  return oneLine(listSome(files, 2));
}

function describeTokens({ tokens }: AgentReport): string {
  return `The harness adds an estimated ${count(tokens, 'token')} to each call.`;
}

function renderTokens({ tokens_by_file: files }: AgentReport): Line[] {
  const rest = files.slice(MAX_FILES_SHOWN);
  const rows = files.slice(0, MAX_FILES_SHOWN).map(({ file, tokens, component, imported_by: importer }): Line => {
    const isListed = component === 'skills' || component === 'sub_agents';
    const note = importer ? ` (imported by ${oneLine(importer)})` : isListed ? ' (its entry in the list)' : '';
    return [`${tokenCell(tokens)}  ${oneLine(file)}`, { text: note, tone: 'dim' }];
  });
  const inRest = rest.reduce((sum, { tokens }) => sum + tokens, 0);
  return rest.length > 0 ? [...rows, `${tokenCell(inRest)}  ${count(rest.length, 'more file')}`] : rows;
}
