import { taskWith } from '../dataset/fixtures.js';
import { dockerfile } from '../sandbox/fixtures.js';

export const GIT_COMMIT = 'git -c user.name=Author -c user.email=author@example.com commit -q';
export const ONE_COMMIT = `git init -q && git add -A && ${GIT_COMMIT} -m Start`;

/** A task whose folder holds `files`, after which its build runs `setup`. */
export function checkoutWith(
  files: Record<string, string>,
  { setup = ONE_COMMIT, user = 'root', isMarked = true, toml = '', more = {} } = {},
) {
  const handOver = user === 'root' ? [] : [`RUN useradd -m ${user} && chown -R ${user} /app`];
  return taskWith({
    'task.toml': `[metadata]\ncheckout = ${isMarked}\n[agent]\nuser = "${user}"\n${toml}`,
    'environment/Dockerfile': dockerfile('COPY project/ ./', `RUN ${setup}`, ...handOver).Dockerfile,
    ...Object.fromEntries(Object.entries(files).map(([file, text]) => [`environment/project/${file}`, text])),
    ...more,
  });
}
