import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { applyPatch, parsePatch, reversePatch } from 'diff';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { refuseIgnoredText, refuseMovedSecrets } from '../../../src/evolver/guards/secrets.js';
import { planAroundSecrets } from '../../../src/harness/delivery/secrets.js';
import { parseSettings } from '../../../src/harness/external/settings.js';
import { ignoredByGit } from '../../../src/harness/git/ignored.js';
import { IgnoredText, LOOSE_QUOTE_RULE } from '../../../src/harness/secrets/ignored-text.js';
import { diffWithoutSecrets, patchAroundSecrets } from '../../../src/harness/secrets/patches.js';
import { isPlainValue } from '../../../src/harness/secrets/plain-values.js';
import { hideSecrets, restoreSecrets, withoutSecrets } from '../../../src/harness/secrets/secrets.js';
import { fileText, harnessId, type Snapshot } from '../../../src/harness/snapshot.js';
import { CommittedText } from '../../../src/run/secrets/committed-text.js';
import { hideHarnessSecrets, withheldWarning, withPassedSecrets } from '../../../src/run/secrets/secrets.js';
import { redact } from '../../../src/support/secrets.js';
import { scratch } from '../../support/scratch.js';

const snapshot = (files: Record<string, string | Buffer>): Snapshot =>
  new Map(Object.entries(files).map(([file, content]) => [file, Buffer.from(content)]));
const edited = (files: Snapshot, file: string, from: string | RegExp, to: string): Snapshot =>
  new Map([...files, [file, Buffer.from(String(files.get(file)).replace(from, to))]]);
const MCP = '.mcp.json';
const TOML = '.codex/config.toml';
const server = (entry: object) => JSON.stringify({ mcpServers: { db: { command: 'db', ...entry } } }, null, 2);
const SETTINGS = '.claude/settings.json';
const hook = (command: string) => JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } });
const GITHUB = `ghp_${'a1B2c3'.repeat(6)}`;
const KEY_BODY = 'MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7';
const PEM = `-----BEGIN ${'PRIVATE'} KEY-----\n${KEY_BODY}\n-----END PRIVATE KEY-----`;

describe('hiding', () => {
  test.each([
    [MCP, server({ env: { DB: 'swordfish' } }), 'swordfish', 'DB'],
    [MCP, server({ env: { CODE: 483920 } }), '483920', 'CODE'],
    [MCP, server({ env: { DB_PASSWORD: 'test' } }), 'test', 'DB_PASSWORD'],
    [MCP, server({ env: { A: 'pa"s$w\\örd' } }), 'örd', 'A'],
    [MCP, server({ env: { A: '${A:-swordfish}' } }), 'swordfish', 'A'],
    [MCP, server({ headers: { 'X-Team': 'swordfish' } }), 'swordfish', 'X-Team'],
    [MCP, server({ args: ['postgres://app:p@ss/w0rd@db:5432/app'] }), 'w0rd', 'URL_PASSWORD'],
    [MCP, server({ args: ['redis://:swordfish@db'] }), 'swordfish', 'URL_PASSWORD'],
    [MCP, server({ args: ['--password', 'swordfish'] }), 'swordfish', 'password'],
    [MCP, server({ args: ['--api-key=swordfish'] }), 'swordfish', 'api-key'],
    [MCP, server({ args: ['run', '-e', 'DB=swordfish'] }), 'swordfish', 'DB'],
    [MCP, server({ args: ['--header', 'X-Team: swordfish'] }), 'swordfish', 'X-Team'],
    [MCP, server({ args: ['--config', '{"apiKey":"swordfish7"}'] }), 'swordfish', 'apiKey'],
    [MCP, server({ args: ['Server=db;User Id=sa;Password=swordfish;'] }), 'swordfish', 'Password'],
    [MCP, server({ args: ['server', '3f2b8c1e-9a4d-4e7f-b6a1-0c5d2e8f7a93'] }), '3f2b8c1e', 'ARGUMENT'],
    [MCP, server({ url: 'https://a.test/mcp?api_key=swordfish&x=1' }), 'swordfish', 'api_key'],
    [MCP, server({ url: 'https://a.test/s/Zq8rT4vLm2Zq8rT4vLm2/mcp' }), 'Zq8r', 'URL_TOKEN'],
    [MCP, server({ oauth: { clientSecret: 'swordfish' } }), 'swordfish', 'clientSecret'],
    [MCP, '{"mcpServers": {"db": {"command": "db" "env": {"DB": "swordfish",}}', 'swordfish', 'DB'],
    [TOML, '[mcp_servers.db.env] # the "db"\nDB = \'sword\\fish\'\n', 'sword', 'DB'],
    [TOML, '[mcp_servers."a.b"]\nargs = [\n"x", # y\n]\nenv = { A = "1", "DB" = "swordfish" }\n', 'swordfish', 'DB'],
    [TOML, 'mcp_servers.db.http_headers.X-Team = """\nsword\nfish"""\n', 'fish', 'X-Team'],
    [TOML, '[shell_environment_policy]\nset = { DB = "swordfish" }\n', 'swordfish', 'DB'],
    [TOML, '[model_providers.a]\nexperimental_bearer_token = "swordfish"\n', 'swordfish', 'experimental_bearer_token'],
    ['code_agent.yaml', 'mcp_servers:\n  - name: db\n    env:\n      DB: swordfish # mine\n', 'swordfish', 'DB'],
    ['code_agent.yaml', 'env:\n  DB: |\n    sword\n    fish\nname: a\n', 'fish', 'DB'],
    ['code_agent.yaml', 'shared: &mine { DB: swordfish }\nenv: *mine\n', 'swordfish', 'DB'],
    ['agents/a.md', '---\nname: a\nmcpServers:\n  db:\n    env: { DB: swordfish }\n---\nWork.\n', 'swordfish', 'DB'],
    ['hook.sh', 'export DB_PASSWORD=swordfish\n', 'swordfish', 'DB_PASSWORD'],
    ['hook.sh', 'PGPASSWORD="swordfish" psql\n', 'swordfish', 'PGPASSWORD'],
    ['hook.sh', 'TOKEN=${TOKEN:-swordfish7}\n', 'swordfish', 'TOKEN'],
    ['hook.sh', 'curl -H "Authorization: Bearer sword7fish" a.test\n', 'sword7fish', 'Authorization'],
    ['hook.sh', 'curl -u me:swordfish a.test\n', 'swordfish', 'PASSWORD'],
    ['hook.py', 'API_KEY = "swordfish7"\n', 'swordfish', 'API_KEY'],
    ['CLAUDE.md', `Push with \`${GITHUB}\`.\n`, GITHUB, 'GITHUB_TOKEN'],
    ['CLAUDE.md', 'Log in as admin, password: swordfish7\n', 'swordfish', 'password'],
    ['CLAUDE.md', `The key:\n${PEM}\n`, KEY_BODY, 'PRIVATE_KEY'],
    [MCP, server({ env: { MYSQL_PASSWORD_ROOT: 'swordfish' } }), 'swordfish', 'MYSQL_PASSWORD_ROOT'],
    [MCP, '{"mcpServers": {"properties": {"env": {"DB": "swordfish"}}}}', 'swordfish', 'DB'],
    [MCP, server({ args: ['postgres://me@corp.test:Hunter22x@db'] }), 'Hunter22x', 'URL_PASSWORD'],
    [MCP, server({ args: ['postgres://app:secret@db.corp/x'] }), 'secret', 'URL_PASSWORD'],
    [MCP, server({ args: ['postgres://app:password@db/x'] }), 'password', 'URL_PASSWORD'],
    [MCP, server({ url: 'https://abcd1234@a.test' }), 'abcd1234', 'URL_PASSWORD'],
    [MCP, server({ args: ['app:Tr0ub4dor@tcp(db:3306)/x'] }), 'Tr0ub4dor', 'URL_PASSWORD'],
    [MCP, server({ command: 'mysql', args: ['-uroot', '-pswordfish'] }), 'swordfish', 'PASSWORD'],
    [MCP, server({ args: ['Server=db;Uid=sa;Pwd=swordfish;'] }), 'swordfish', 'Pwd'],
    [MCP, server({ args: ['--config', '{"apiKey":"swordfish"}'] }), 'swordfish', 'apiKey'],
    [MCP, server({ args: ['-c', 'A=1 DB="sword fish" node server.js'] }), 'fish', 'DB'],
    [MCP, server({ args: ['-e', 'DB=sword fish'] }), 'fish', 'DB'],
    [SETTINGS, hook('curl -H "Accept: */*" -H "X-Team: sword fish" a.test'), 'fish', 'X-Team'],
    [SETTINGS, hook('DB_PASS=swordfish ./check.sh'), 'swordfish', 'DB_PASS'],
    [SETTINGS, '{"apiKeyHelper": "echo swordfish"}', 'swordfish', 'apiKeyHelper'],
    [TOML, 'notify = [\n"curl",\n"-H",\n"X-Team: swordfish"]\n', 'swordfish', 'X-Team'],
    ['hook.sh', 'mysql -uroot -pswordfish app\n', 'swordfish', 'PASSWORD'],
    ['hook.sh', 'curl a.test \\\n  -H X-Team:swordfish\n', 'swordfish', 'X-Team'],
    ['hook.py', 'STRIPE_KEY = "Zq8rT4vLm2Zq"\n', 'Zq8r', 'STRIPE_KEY'],
  ])('%s: %j', (file, text, secret, name) => {
    const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
    const utf16 = Buffer.from(windows, 'utf16le');
    for (const content of [text, windows, utf16, Buffer.from(utf16).swap16()]) {
      const saved = snapshot({ [file]: content });
      const { files, secrets } = hideSecrets(saved);

      expect(fileText(files, file)).not.toContain(secret);
      expect(secrets.map((each) => each.name)).toEqual([name]);
      expect(hideSecrets(files)).toEqual({ files, secrets: [] });
      expect(restoreSecrets(files, secrets)).toEqual(saved);
      if (/\.(toml|yaml)$/.test(file)) expect(() => parseSettings(file, fileText(files, file) ?? '')).not.toThrow();
    }
  });

  test.each([
    ['hook.js', 'const token = tokens[0]; const { password } = user; send({ apiKey: config.key2, token: "word" });'],
    ['hook.py', 'token = next_token2\nclient = Client(api_key=api_key_v2)\n'],
    ['hook.sh', 'grep -E "sk-[a-z0-9]{20}|-----BEGIN PRIVATE KEY-----"; TOKEN=$(cat t); curl -H "Bearer $TOKEN"'],
    ['CLAUDE.md', 'Set API_KEY=your-key-here. Use postgres://user:password@db, git@a.test:b or http://db:80/a@b.'],
    ['tools/a.yaml', 'input_schema:\n  properties:\n    env: { type: object, description: Its variables }\n'],
    [TOML, '[mcp_servers.a]\nbearer_token_env_var = "MINE"\nenv_http_headers = { Authorization = "MINE" }\n'],
    [MCP, server({ args: ['-y', '@scope/server@1.2.3', '--port', '8080', '-e', 'GITHUB_TOKEN'] })],
    [MCP, server({ args: ['-c', 'NODE_ENV=production node server.js', '--sort-key', 'name'] })],
    [MCP, server({ args: ['git+ssh://git@a.test/b@v1', 'postgres://app:${PASSWORD}@db', '-print'] })],
    ['code_agent.yaml', 'params:\n  max_token: 4000\n  sort_key: name\n  stop_token: FINISHED\n  pass: second\n'],
    ['tools/a.yaml', 'description: Takes postgres://user:password@host\n'],
    [
      'a.ts',
      'const DONE_TOKEN = "TASK_COMPLETE", STATE_KEY = "guard-v2"; f({ credentials: "include", pass: "round2" })',
    ],
    ['hook.py', 'CACHE_KEY = "lint-v2"\nnames = {"api_key": "OPENAI_API_KEY"}\n'],
    ['hook.sh', 'PWD=/work/a1b; grep -H "TODO: fix" a; mysql -p app; docker run --name mysql -p3306:3306 db'],
    ['hook.sh', 'curl -H "Content-Type: text/xml" -H "Authorization: Bearer $token" -H "Authorization: Bearer "$T'],
    [
      'CLAUDE.md',
      'Set cache_key: sha256sum. Use Bearer oauth2 tokens. Print DONE_TOKEN=FINISHED. Call f(api_key=mine).',
    ],
  ])('%s is left alone: %j', (file, text) => {
    expect(fileText(withoutSecrets(snapshot({ [file]: text })), file)).toBe(text);
  });

  test.each([
    ...['1', 'true', '', 'production', 'debug', '30s', 'us-east-1', 'en_US.UTF-8', 'application/json'],
    ...['${TOKEN}', 'Bearer ${TOKEN}', '${MODE:-debug}', '$AHE_WORKSPACE/data', './notes', '/usr/bin:$PATH'],
    ...[
      'https://api.a.test/v1',
      'postgres://app:${PASSWORD}@db/app',
      '--max-old-space-size=4096',
      'claude-opus-4-1[1m]',
    ],
  ])('%j is plain under any innocent name', (value) => {
    expect(isPlainValue('SETTING', value)).toBe(true);
  });

  test.each([
    ['BASH_MAX_TIMEOUT_MS', '600000', true],
    ['MAX_THINKING_TOKENS', '31999', true],
    ['ANTHROPIC_MODEL', 'glm-4.6', true],
    ['ANTHROPIC_BETAS', 'context-1m-2025-08-07,interleaved-thinking-2025-05-14', true],
    ['DOCS_DIR', 'docs', true],
    ['MODE', 'hunter2', false],
    ['CODE', '4839', false],
    ['MAX_TOKEN', '4000', true],
    ['CLAUDE_CODE_API_KEY_HELPER_TTL_MS', '3600000', true],
    ['TOKEN_FILE', 'keys/mine.txt', true],
    ['PYTHONPATH', 'src:tests', true],
    ['CC', 'gcc', true],
    ['GOFLAGS', '-mod=mod', true],
    ['TZ', 'Etc/UTC', true],
    ['PYTHONHASHSEED', '1234', true],
    ['DJANGO_SETTINGS_MODULE', 'app.settings', true],
    ['API_KEY_PROFILE', 'swordfish', false],
    ['SECRET_KEY_MODEL', 'abc123', false],
    ['TOKEN_VERSION', '8837261934', false],
    ['AWS', '/K7MDENG+bPxRfiCY', false],
    ['HOOK', 'https://a.test/hooks/Zq8rT4', false],
    ['DB', '$wordfish', false],
  ])('%s=%s is plain: %s', (name, value, isPlain) => {
    expect(isPlainValue(name, value)).toBe(isPlain);
  });

  test('bytes that are not valid text survive around a secret', () => {
    const saved = snapshot({ 'hook.sh': Buffer.from('# caf\xe9\nDB_PASSWORD=swordfish\n', 'latin1') });
    const { files, secrets } = hideSecrets(saved);

    expect(files.get('hook.sh')?.includes('swordfish')).toBe(false);
    expect(restoreSecrets(files, secrets)).toEqual(saved);
  });

  test.each([
    [{ env: { DB: 'hunter2pw' } }, 'Type hunter2pw.', true],
    [{ env: { DB_PASSWORD: 'correcthorse' } }, 'Type `correcthorse`', true],
    [{ headers: { 'X-Team': 'team-pass-2291' } }, 'Send team-pass-2291', true],
    [{ env: { DB_PASSWORD: 'postgres' } }, 'Start postgres first.', false],
    [{ env: { SORT_KEY: 'created_at' } }, 'Sort by created_at.', false],
    [{ env: { PROJECT: 'shop2024' } }, 'Run scripts/shop2024.sh.', false],
  ])('with %j, %j is changed: %s', (entry, text, isChanged) => {
    const saved = snapshot({ [MCP]: server(entry), 'CLAUDE.md': text });
    const { files, secrets } = hideSecrets(saved);

    expect(fileText(files, 'CLAUDE.md') !== text).toBe(isChanged);
    expect(restoreSecrets(files, secrets)).toEqual(saved);
  });

  test('a password is hidden where another file repeats it, and rotating it keeps the id', () => {
    const harness = (password: string) =>
      withoutSecrets(snapshot({ [MCP]: server({ env: { DB_PASSWORD: password } }), 'CLAUDE.md': `Type ${password}.` }));

    expect(fileText(harness('swordfish7'), 'CLAUDE.md')).toMatch(/^Type ahe-placeholder-DB_PASSWORD-\w{6}\.$/);
    expect(harnessId(harness('swordfish7'))).toBe(harnessId(harness('marlin-22')));
  });
});

const SAVED = snapshot({
  [MCP]: server({ args: ['server.js'], env: { DB: 'swordfish' } }),
  'hook.sh': `curl -H "X-Token: ${GITHUB}" https://a.test\n`,
});
const { files: HIDDEN, secrets: SECRETS } = hideSecrets(SAVED);
const [{ placeholder: DB }] = SECRETS;
const OTHER_SERVER = (entry: string) => `"mcpServers": {\n    "other": ${entry},`;
const deliver = (base: Snapshot, files: Snapshot, saved: Snapshot) => {
  const { plan, secrets } = planAroundSecrets({ base, steps: [{ message: '', files }] }, saved);
  return { ...plan, written: restoreSecrets(plan.result, secrets) };
};

describe('changes', () => {
  test.each([
    ['copied to another file', new Map([...HIDDEN, ['notes.md', Buffer.from(DB)]])],
    ['copied to another server', edited(HIDDEN, MCP, '"mcpServers": {', OTHER_SERVER(`{"env": {"DB": "${DB}"}}`))],
    ['copied into a URL', edited(HIDDEN, MCP, '"mcpServers": {', OTHER_SERVER(`{"url": "https://b.test/${DB}"}`))],
    ['given to another program', edited(HIDDEN, MCP, 'server.js', 'other.js')],
    ['sent to another address', edited(HIDDEN, 'hook.sh', 'a.test', 'b.test')],
    ['moved to another key', edited(HIDDEN, MCP, '"DB"', '"LOG"')],
  ])('a placeholder %s is refused, and would get no secret', (_, files) => {
    expect(() => refuseMovedSecrets(HIDDEN, files)).toThrow("stands for a secret of the user's");
    const { conflicts, written } = deliver(HIDDEN, files, SAVED);
    expect(conflicts).toHaveLength(1);
    expect(written).toEqual(SAVED);
  });

  test('a placeholder may not be deleted or overwritten', () => {
    for (const files of [edited(HIDDEN, MCP, DB, 'mine'), new Map([...HIDDEN].slice(1))])
      expect(() => refuseMovedSecrets(HIDDEN, files)).toThrow(`${DB} stands for`);
  });

  test.each([
    ['with placeholders', HIDDEN],
    ['whole, by an earlier release', SAVED],
  ])('a change to a harness stored %s keeps a rotated secret, and the values that it wrote', (_, base) => {
    const change = (files: Snapshot) =>
      edited(
        edited(files, MCP, '"mcpServers": {', OTHER_SERVER('{"env": {"DB": "notes"}}')),
        'hook.sh',
        /^/,
        'set -e\n',
      );
    const rotated = edited(SAVED, MCP, 'swordfish', 'marlin');

    expect(() => refuseMovedSecrets(HIDDEN, change(HIDDEN))).not.toThrow();
    expect(deliver(base, change(base), rotated)).toMatchObject({ edited: [], conflicts: [], written: change(rotated) });
    expect(deliver(base, change(base), change(rotated))).toMatchObject({ steps: [], conflicts: [] });
  });

  test('a patch has no secret, and is undone around one that was rotated since', () => {
    const after = edited(SAVED, MCP, '"server.js"', '"server.js",\n        "--quiet"');
    const patch = diffWithoutSecrets(SAVED, after);
    const undo = (content: Buffer) =>
      Buffer.from(applyPatch(String(content), reversePatch(parsePatch(patch)[0])) || '');
    const rotate = (files: Snapshot) => edited(files, MCP, 'swordfish', 'marlin').get(MCP) as Buffer;

    expect(patch).toContain(DB);
    expect(patchAroundSecrets({ file: MCP, patch, others: [] }, rotate(after), undo)).toEqual(rotate(SAVED));
  });
});

describe('ahe.yaml', () => {
  const settings = (keys = {}) => ({ secrets: ['the-model-key'], harnessSecrets: [], ...keys });

  test('a sandbox gets only what is named, from a harness stored in either form', () => {
    const config = settings({ pass_secrets: ['DB', 'GITHUB_TOKE'] });

    expect(hideHarnessSecrets(config, SAVED, '.')).toEqual(HIDDEN);
    for (const stored of [HIDDEN, SAVED])
      expect(withPassedSecrets(config, stored)).toEqual(edited(HIDDEN, MCP, DB, 'swordfish'));
    expect(withheldWarning(config)).toMatch(/1 value.*GITHUB_TOKEN \(hook\.sh\).*pass_secrets.*Did you mean/);
    expect(redact(`swordfish ${GITHUB}`, config.secrets)).toBe('[redacted] [redacted]');
  });

  test('a plain value is part of the harness, and is not masked', () => {
    const config = settings({ plain_values: ['DB'] });
    const files = hideHarnessSecrets(config, SAVED, '.');

    expect(files.get(MCP)).toEqual(SAVED.get(MCP));
    expect(withPassedSecrets(config, files)).toEqual(files);
    expect(redact('swordfish', config.secrets)).toBe('swordfish');
  });

  test.each([
    ['user', 'too short to be masked'],
    ['the-model-key', 'holds your model key'],
  ])('%j cannot be passed', (value, cause) => {
    const saved = snapshot({ [MCP]: server({ env: { DB: value } }) });

    expect(() => hideHarnessSecrets(settings({ pass_secrets: ['DB'] }), saved, '.')).toThrow(cause);
  });

  test.each(['483920', 'reward', 'a"b\\c d', 'two\nlines'])('%j is masked in a record, which stays whole', (value) => {
    const config = settings({ pass_secrets: ['DB'] });
    hideHarnessSecrets(config, snapshot({ [MCP]: server({ env: { DB: value } }) }), '.');
    const record = {
      reward: 483920,
      cost: 0.0483920123,
      output: `DB=${value}\n${value}`,
      file: JSON.stringify([value]),
    };

    expect(JSON.parse(redact(JSON.stringify(record), config.secrets))).toEqual({
      ...record,
      output: 'DB=[redacted]\n[redacted]',
      file: '["[redacted]"]',
    });
  });
});

describe('files that git ignores', () => {
  const PASSAGE = 'Acme pays us late so never deploy their build on a Friday';
  const files = snapshot({
    'private.md': `${PASSAGE}. Use db7.corp.test and package.json.`,
    'a.md': 'See package.json.',
  });

  test('their words are masked in a text', () => {
    const text = new IgnoredText([files], ['private.md'], LOOSE_QUOTE_RULE);

    expect(text.mask('It read "never deploy their build" at db7.corp.test:5432, then package.json.')).toBe(
      'It read "[not in git]" at [not in git]:5432, then package.json.',
    );
  });

  test('a passage may not be copied to a file that is committed', () => {
    expect(() => refuseIgnoredText(files, edited(files, 'a.md', /$/, PASSAGE), ['private.md'])).toThrow(
      'a.md would be',
    );
    expect(() => refuseIgnoredText(files, edited(files, 'private.md', /$/, PASSAGE), ['private.md'])).not.toThrow();
  });

  test.each([
    ...['db7.corp.test', 'wiki.acme.com', '10.2.3.4', 'acme-private-7'].map((word) => [word, true] as const),
    ...['tsconfig.json', 'node_modules', 'python3.12', 'sha256sum', 'github.com', 'os.path.join', '127.0.0.1'].map(
      (word) => [word, false] as const,
    ),
  ])('a rule that has %s from one is refused: %s', (word, isRefused) => {
    const before = snapshot({ 'private.md': `Try ${word}`, 'a.md': '' });
    const check = () => refuseIgnoredText(before, edited(before, 'a.md', /$/, `Use ${word}.`), ['private.md']);

    if (isRefused) expect(check).toThrow(`"${word}"`);
    else expect(check).not.toThrow();
  });

  test("a manifest loses another file's patch that quotes one", async () => {
    const dir = path.join(scratch, 'quoting');
    execFileSync('git', ['init', '-q', dir]);
    writeFileSync(path.join(dir, '.gitignore'), 'private.md\n');
    const rounds = [{ manifest: { iteration: 1, timestamp: '2026-01-01T00:00:00Z' } }];
    const run = { state: { seed: 'seed', rounds, inputs: { tasks: {} } }, harnesses: { get: async () => files } };
    const text = await CommittedText.of(run as never, dir);
    const change = { file_path: 'a.md', failure_evidence: '', root_cause: '', targeted_fix: '', predicted_impact: {} };
    const patches = ['+Ask db7.corp.test.', `+${PASSAGE}`, '+Read package.json.'];

    expect(patches.map((patch) => text.change({ ...change, patch } as never).patch)).toEqual([
      undefined,
      undefined,
      patches[2],
    ]);
  });

  test.each(['GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM'])('a rule may be reached through %s', async (variable) => {
    const dir = path.join(scratch, variable);
    execFileSync('git', ['init', '-q', dir]);
    writeFileSync(path.join(dir, 'rules'), `${MCP}\n`);
    writeFileSync(path.join(dir, 'settings'), `[core]\nexcludesFile = ${path.join(dir, 'rules')}\n`);
    vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null').stubEnv(variable, path.join(dir, 'settings'));
    onTestFinished(() => void vi.unstubAllEnvs());

    expect(await ignoredByGit(dir, [MCP, 'a.md'])).toEqual([MCP]);
  });

  test('one need not exist yet, and one that is tracked is not ignored', async () => {
    const dir = path.join(scratch, 'ignored');
    mkdirSync(dir, { recursive: true });
    expect(await ignoredByGit(dir, ['a.json'])).toEqual([]);
    writeFileSync(path.join(dir, '.gitignore'), '*.json\nskills/\n');
    writeFileSync(path.join(dir, 'tracked.json'), '');
    for (const args of [
      ['init', '-q'],
      ['add', '--force', 'tracked.json'],
    ])
      execFileSync('git', args, { cwd: dir });

    expect(await ignoredByGit(dir, ['a.md'])).toEqual([]);
    expect(await ignoredByGit(dir, ['a.md', ':é.json', 'tracked.json', 'skills/a/b.md'])).toEqual([
      ':é.json',
      'skills/a/b.md',
    ]);
  });
});
