import { expect, test } from 'vitest';
import { newWarningFilter, outageWarning, withoutRepeats } from '../../src/support/warning.js';

test('a warning is told once for each code and subject, however it is worded', () => {
  const told = [];
  const warn = withoutRepeats(({ message }) => told.push(message));
  warn({ code: 'damaged_record', subject: 'a', message: 'first' });
  warn({ code: 'damaged_record', subject: 'a', message: 'in other words' });
  warn({ code: 'damaged_record', subject: 'b', message: 'first' });
  warn({ code: 'file_not_written', subject: 'a', message: 'another kind' });
  expect(told).toEqual(['first', 'first', 'another kind']);
});

test('stored warnings with no code are told apart by their message', () => {
  const stored = ['one', 'two', 'one'].map((message) => ({ message }));
  expect(stored.map(newWarningFilter())).toEqual([true, true, false]);
});

test('each outage is a warning of its own', () => {
  const outages = [1, 1, 2].map((nth) => outageWarning('docker_outage', 'docker', nth, 'It is down.'));
  expect(outages.filter(newWarningFilter()).map(({ message }) => message)).toEqual([
    'It is down.',
    'It is down. This is outage 2.',
  ]);
});
