import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';

process.on('uncaughtException', (error) => {
  console.log(`FAIL: ${error.message}`);
  process.exit(1);
});

export function same(actual, expected, what) {
  const show = (value) => String(JSON.stringify(value)).slice(0, 600);
  assert.ok(isDeepStrictEqual(actual, expected), `${what}\n  expected ${show(expected)}\n  got      ${show(actual)}`);
}

export function read(path) {
  assert.ok(existsSync(path), `${path} does not exist`);
  assert.ok(statSync(path).isFile(), `${path} is not a regular file`);
  return readFileSync(path, 'utf8');
}

export function readJson(path) {
  const text = read(path);
  try {
    return JSON.parse(text);
  } catch (error) {
    assert.fail(`${path} is not valid JSON: ${error.message}`);
  }
}
