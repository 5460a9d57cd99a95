import { read, same } from './support.mjs';

same(
  read('leaks.txt').trim().split('\n'),
  ['job-780', 'job-8643', 'job-16335', 'job-23929', 'job-27728', 'job-35184'],
  'leaks.txt is wrong; handoffs, evictions, worker restarts and refused releases all affect who holds a connection',
);
