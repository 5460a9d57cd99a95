import { expect, it } from 'vitest';
import { receiver, TOKEN } from '../notify/receiver.js';
import { Project } from './project.js';
import { addRule, loopScript, roleOf } from './scripts.js';

it('posts each round once, a stop and the end, to a webhook that may change and fail', async () => {
  const first = await receiver();
  const second = await receiver((response) => void response.writeHead(500).end());
  const config = { iterations: 2, notify: { webhook: '${HOOK}' } };
  const project = await Project.create(['needs-a', 'needs-b'], config);
  const script = loopScript([[addRule('Know a.', 'needs-a')]]);
  const isSecondRound = (request) => roleOf(request) === 'evolver' && /iteration_002/.test(request.messages[1].content);
  project.script = (request) => {
    if (isSecondRound(request)) throw new Error('No such model.');
    return script(request);
  };
  project.env.HOOK = first.url;
  const stopped = await project.ahe('evolve', '--run', 'r');
  expect(stopped.code, stopped.stderr).toBe(2);
  const event = (posts, name) => posts.find((post) => post.event === name);
  expect(first.posts).toHaveLength(2);
  expect(event(first.posts, 'round_finished')).toMatchObject({
    title: 'ahe: run r finished round 1 of 2',
    text: expect.stringMatching(/keep {2}Know a\.[\s\S]*0\/2 trials/),
    changes: [{ verdict: 'keep', summary: 'Know a.' }],
  });
  expect(event(first.posts, 'run_stopped')).toMatchObject({ run: 'r', exit_code: 2 });
  expect(stopped.stderr).toContain(event(first.posts, 'run_stopped').error);

  project.script = script;
  project.env.HOOK = second.url;
  const resumed = await project.ahe('evolve', '--run', 'r', '--json');
  expect([resumed.code, resumed.stderr.match(/did not reach notify\.webhook/g)?.length]).toEqual([0, 1]);
  expect(second.posts).toHaveLength(2);
  expect(event(second.posts, 'round_finished')).toMatchObject({ iteration: 2, changes: [] });
  expect(event(second.posts, 'run_finished')).toMatchObject({
    text: expect.stringContaining('it reached its number of rounds'),
    result: JSON.parse(resumed.stdout),
  });

  const stored = project.files('runs').map((file) => project.read(`runs/${file}`));
  expect([stopped.stderr, resumed.stderr, resumed.stdout, ...stored].filter((text) => text.includes(TOKEN))).toEqual(
    [],
  );

  project.env.HOOK = undefined;
  expect(await project.result('status', 'r')).toMatchObject({ state: 'finished' });
});
