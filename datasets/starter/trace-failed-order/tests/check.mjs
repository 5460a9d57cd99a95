import { readJson, same } from './support.mjs';

const incident = readJson('incident.json');
same(Object.keys(incident).sort(), ['attempts', 'cause', 'host'], 'incident.json has the wrong keys');
same(
  incident.attempts,
  ['r5c1e07a4', 'r2b9d44f0', 'r71aa03c8', 'r3f60be15'],
  'wrong attempts; the chain starts in the compressed file and runs through retry_of',
);
same(incident.host, 'web-11', 'wrong host for the last attempt');
same(incident.cause, 'E_CERT_EXPIRED', 'wrong cause; the deepest is the last "Caused by" of a trace over 100 lines long');
