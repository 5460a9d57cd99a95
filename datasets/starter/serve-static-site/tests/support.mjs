import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { request } from 'node:http';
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

/** Returns a function that sends one request to the local port named in `portFile`. */
export function client(portFile) {
  const port = read(portFile).trim();
  assert.match(port, /^\d+$/, `${portFile} should hold only a port number`);
  return (method, path, { headers, body } = {}) =>
    new Promise((resolve, reject) => {
      const fail = (error) =>
        reject(new Error(`${method} ${path} got no answer from the port in ${portFile} (${error.code})`));
      const options = { host: '127.0.0.1', port, method, path, headers, agent: false };
      const outgoing = request({ ...options, signal: AbortSignal.timeout(5000) }, (response) => {
        response.toArray().then((chunks) => {
          resolve({ status: response.statusCode, headers: response.headers, text: Buffer.concat(chunks).toString() });
        }, fail);
      });
      outgoing.on('error', fail).end(body);
    });
}
