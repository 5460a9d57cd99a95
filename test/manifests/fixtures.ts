import { Project } from '../cli/project.js';

export const MANIFEST = 'workspace/manifests/m.json';
export const RULES = 'workspace/systemprompt.md';

export function change(id: string, fixes: (string | number)[], more: { risks?: (string | number)[] } & object = {}) {
  const { risks = [], ...fields } = more;
  return {
    change_id: id,
    component: 'system_rules',
    subtype: 'update',
    file_path: 'systemprompt.md',
    failure_evidence: 'It failed.',
    root_cause: 'A cause.',
    targeted_fix: 'A fix.',
    predicted_impact: { expected_fixes: fixes, at_risk_regressions: risks },
    ...fields,
  };
}

export function manifest(changes: object[], more = {}): string {
  const head = {
    manifest_version: '1.0',
    harness_spec_version: '1.0',
    iteration: 1,
    timestamp: '2026-01-02T03:04:05+08:00',
  };
  return JSON.stringify({ ...head, author: 'test', changes, verification: { status: 'pending' }, ...more }, null, 2);
}

export const results = (passed: (string | number)[], failed: (string | number)[], more = {}) =>
  JSON.stringify({ passed, failed, ...more });

export function commit(project: Project, message = 'Work'): string {
  project.git('.', 'add', '--all');
  project.git('.', 'commit', '-m', message);
  return project.git('.', 'rev-parse', 'HEAD');
}

/** A repository whose `workspace/` is the seed. In `r.json`, the task `good` passes and `bad` fails. */
export async function repository(): Promise<Project> {
  const project = await Project.create([]);
  project.write({ 'r.json': results(['good'], ['bad']) });
  project.git('.', 'init');
  commit(project, 'Start');
  return project;
}

export function append(project: Project, file: string, text: string): void {
  project.write({ [file]: `${project.read(file)}${text}\n` });
}

export function contents(project: Project, folder = 'workspace') {
  return Object.fromEntries(project.files(folder).map((file) => [file, project.read(`${folder}/${file}`)]));
}

export function draft(project: Project, fixes: string, ...args: string[]) {
  const claims = ['--failure-evidence', 'It failed.', '--root-cause', 'A cause.', '--targeted-fix', 'A fix.'];
  return project.result('manifest', 'new', ...claims, '--expected-fixes', fixes, ...args);
}
