import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { WORDS_OF_FUNCTION } from '../../../src/sandbox/shell/background.js';

test.runIf(process.platform === 'linux')('a process that ends while its words are read does not hang the shell', () => {
  const script = `${WORDS_OF_FUNCTION}
    sleep 60 & pid=$!
    until grep -q ^sleep /proc/$pid/cmdline; do :; done
    reads=0
    read() { [ $((reads += 1)) -lt 10 ] || exit 9; builtin read "$@"; status=$?; kill $pid; wait $pid; return $status; }
    words_of /proc/$pid
    echo "$words"`;
  expect(spawnSync('bash', ['-c', script], { encoding: 'utf8' })).toMatchObject({ status: 0, stdout: 'sleep60\n' });
});
