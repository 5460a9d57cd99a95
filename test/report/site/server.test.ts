import { once } from 'node:events';
import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { serveSite } from '../../../src/report/site/server.js';
import { contentSecurityPolicy, openSite } from '../../../src/report/site/site.js';
import { findRunOrAnalysis } from '../../../src/workflows/project/run-or-analysis.js';
import { Project } from '../../cli/project.js';

const OUTSIDE = 'words from outside the run';
const TRIAL = 'runs/r/trials/oracle/easy/1';
const TRACE = '/data/trace/oracle/easy/1';

/** Over a bare socket, since an HTTP client would tidy the path first. */
async function send(url: string, line: string, host: string | null = new URL(url).host) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  socket.write(`${line} HTTP/1.0\r\n${host === null ? '' : `Host: ${host}\r\n`}\r\n`);
  const [head, ...body] = (await text(socket)).split('\r\n\r\n');
  return { status: Number(head.split(' ')[1]), head, body: body.join('\r\n\r\n') };
}

async function served() {
  const project = await Project.create(['easy']);
  await project.result('eval', '--agent', 'oracle', '--run', 'r');
  project.write({ 'outside.txt': OUTSIDE });
  const warnings: string[] = [];
  const subject = await findRunOrAnalysis({ runs: project.path('runs'), secrets: [] }, 'r', () => {});
  const { url, close } = await serveSite(openSite(subject), 0, ({ message }) => warnings.push(message));
  onTestFinished(close);
  return { project, url, warnings };
}

test('the server gives its pages to this machine, and nothing else to anyone', async () => {
  const { project, url, warnings } = await served();
  symlinkSync(project.path('outside.txt'), project.path('runs/r/link.txt'));

  const page = await send(url, 'GET /?from=terminal');
  expect(page).toMatchObject({ status: 200, body: expect.stringContaining('<!doctype html>') });
  expect(await send(url, 'HEAD /')).toMatchObject({
    status: 200,
    head: expect.stringContaining(`content-length: ${Buffer.byteLength(page.body)}`),
    body: '',
  });
  for (const { head } of [page, await send(url, 'GET /none')]) {
    expect(head).toContain(`content-security-policy: ${contentSecurityPolicy()}`);
    expect(head).toContain('x-content-type-options: nosniff');
  }
  for (const method of ['POST', 'PUT', 'DELETE', 'OPTIONS']) expect((await send(url, `${method} /`)).status).toBe(405);

  for (const host of ['localhost:9000', 'LOCALHOST', '127.0.0.1:1', '[::1]:9000'])
    expect((await send(url, `GET ${TRACE}`, host)).status, host).toBe(200);
  for (const host of [
    'a.test',
    'localhost.a.test',
    '127.0.0.1.a.test:80',
    'localhost:80@a.test',
    'a@localhost',
    '',
    null,
  ])
    expect((await send(url, `GET ${TRACE}`, host)).status, String(host)).toBe(403);

  const escapes = [
    '/../../outside.txt',
    '/%2e%2e/%2E%2E/outside.txt',
    '/data/trace/..%2f..%2f..%2foutside.txt',
    '/data/digest/..%5c..%5coutside.txt',
    `/${project.path('outside.txt')}`,
    `${TRACE}%00`,
    '/%',
    url,
  ];
  for (const target of escapes) expect((await send(url, `GET ${target}`)).status, target).toBe(400);
  const noPages = [
    '/run.json',
    '/events.jsonl',
    '/link.txt',
    '/%252e%252e/outside.txt',
    '/trials/oracle/easy/1/result.json',
    `${TRACE}/result.json`,
    '/data/digest/harnesses',
    project.path('outside.txt'),
  ];
  for (const target of noPages) expect((await send(url, `GET ${target}`)).status, target).toBe(404);

  project.write({ 'runs/r/run.json': '{' });
  expect((await send(url, 'GET /data/report')).status).toBe(500);
  expect(warnings).toEqual([expect.stringContaining('run.json is damaged')]);
  expect((await send(url, 'GET /')).status).toBe(200);
});

// Expected to fail until the site's readers refuse a file whose real path lies outside the run.
test('a link in the run does not lead the server out of it', async () => {
  const { project, url } = await served();
  const leaks: string[] = [];
  const probe = async (place: string, target: string) => {
    // A parser's complaint quotes only the start of a file.
    if ((await send(url, `GET ${target}`)).body.includes(OUTSIDE.slice(0, 10))) leaks.push(place);
  };
  const files = {
    [`${TRIAL}/verifier/test-stdout.txt`]: TRACE,
    [`${TRIAL}/agent/trajectory.json`]: TRACE,
    'runs/r/analysis/overview.md': '/data/digest/analysis',
  };
  for (const [file, target] of Object.entries(files)) {
    project.write({ [file]: '' });
    rmSync(project.path(file));
    symlinkSync(project.path('outside.txt'), project.path(file));
    await probe(file, target);
    rmSync(project.path(file));
  }
  renameSync(project.path(TRIAL), project.path('moved'));
  project.write({ 'moved/verifier/test-stdout.txt': OUTSIDE });
  symlinkSync(project.path('moved'), project.path(TRIAL));
  await probe(TRIAL, TRACE);

  expect(leaks).toEqual([]);
});

test('ahe view prints its address, explains a busy port, and ends on Ctrl-C with a page open', async () => {
  const project = await Project.create(['easy']);
  await project.result('eval', '--agent', 'oracle');
  const { child, ended } = project.start('view');
  const [line] = await once(child.stdout, 'data');
  expect(line).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\n$/);
  const { port } = new URL(line);
  const unfinished = connect(Number(port), '127.0.0.1').on('error', () => {});
  unfinished.write('GET / HTTP/1.1\r\n');
  expect((await send(line, 'GET /data/report')).status).toBe(200);

  const second = await project.ahe('view', '--port', port);
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(`Port ${port} is in use`) });

  child.kill('SIGINT');
  expect((await ended).code).toBe(0);
});
