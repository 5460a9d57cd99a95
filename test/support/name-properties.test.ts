import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { parseRule } from '../../src/config/permission-rules.js';
import { splitFrontMatter } from '../../src/harness/load/skill.js';
import { parseReference } from '../../src/sandbox/docker/transfer/reference.js';
import { InputError } from '../../src/support/errors.js';
import { parseGitSource } from '../../src/support/services/dataset-source.js';
import { findLinks, formatLink } from '../../src/trace/link.js';
import { soup } from './arbitraries.js';
import { runs } from './faults.js';

const optional = <T>(arbitrary: fc.Arbitrary<T>) => fc.option(arbitrary, { nil: undefined });
const word = fc.stringMatching(/^[a-z][a-z0-9]{0,6}$/);
const segments = fc.array(word, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/'));

test('trace links are found as they were written, in any prose', () => {
  const link = fc.record({
    harness: fc.stringMatching(/^\w{1,64}$/),
    task: fc.stringMatching(/^[A-Za-z0-9][\w.-]{0,63}$/),
    n: fc.nat(),
    step: optional(fc.nat()),
  });
  const prose = fc.constantFrom(' ', '. ', ', and ', ') (', '\n', '`');
  const property = fc.property(fc.array(fc.tuple(link, prose)), (pieces) => {
    const text = pieces.map(([each, after]) => formatLink(each) + after).join('');
    expect(findLinks(text)).toEqual(pieces.map(([each]) => each));
  });
  fc.assert(property, runs());
});

test('no trace link names a folder outside its store', () => {
  const name = soup(['a', '.', '..', '/', '\\', '%2e', '-', '1'], 5);
  const property = fc.property(name, name, (harness, task) => {
    for (const link of findLinks(`trace://${harness}/${task}/1`))
      expect(path.resolve('/store', link.harness, link.task).split('/')).toEqual([
        '',
        'store',
        link.harness,
        link.task,
      ]);
  });
  fc.assert(property, runs(2000));
});

test("an image's name gives back its parts", () => {
  const host = optional(fc.constantFrom('localhost', 'localhost:5000', 'registry.example', '10.0.0.1:443'));
  const tag = optional(fc.stringMatching(/^\w[\w.-]{0,8}$/));
  const digest = optional(fc.stringMatching(/^sha256:[0-9a-f]{8}$/));
  const property = fc.property(host, segments, tag, digest, (host, name, tag, digest) => {
    const repository = host ? `${host}/${name}` : name;
    expect(parseReference(`${repository}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`)).toEqual({
      registry: host ?? 'docker.io',
      repository,
      version: digest ?? tag ?? 'latest',
    });
  });
  fc.assert(property, runs());
});

test("a dataset's git URL gives back its parts, and a name with no login", () => {
  const origin = fc.constantFrom('https://git.example/', 'https://me:hunter22@git.example/', 'git@git.example:');
  const property = fc.property(origin, segments, segments, optional(segments), (origin, name, ref, folder) => {
    const source = parseGitSource(`${origin}${name}#${ref}${folder ? `:${folder}/` : ''}`);
    expect(source).toMatchObject({ url: origin + name, ref, folder: folder ?? '' });
    expect(source.name).not.toContain('hunter22');
  });
  fc.assert(property, runs());
});

test("a dataset's git URL is refused, or has a ref that is no option and a folder inside the repository", () => {
  const piece = soup(['a', '-', '--', '+', '..', '.', '/', ':', '#', ' ', '\n', '*'], 6);
  const property = fc.property(piece, piece, (givenRef, givenFolder) => {
    let source: ReturnType<typeof parseGitSource>;
    try {
      source = parseGitSource(`https://git.example/tasks#${givenRef}:${givenFolder}`);
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
      return;
    }
    expect(source.ref).toMatch(/^[^-+\s:*][^\s:*]*$/);
    expect(`${path.resolve('/clone', source.folder)}/`).toMatch(/^\/clone\//);
  });
  fc.assert(property, runs(2000));
});

test("a permission rule's pattern is all that stands between its outer brackets", () => {
  const pattern = soup(['a', '(', ')', '*', ':', ' ', '\n', '"']);
  const property = fc.property(fc.constantFrom('Bash', 'Read', 'mcp__db__*'), pattern, (tool, pattern) => {
    expect(parseRule(`${tool}(${pattern})`)).toMatchObject({ tool, pattern: pattern.trim() });
  });
  fc.assert(property, runs());
});

test('front matter reads as YAML wrote it, in any style', () => {
  const value = soup(['Use it', ' ', ': ', ' #', '"', "'", '\n', '---', '- ', '[', 'é', 'name: x', '|', '\\']);
  const defaultStringType = fc.constantFrom('PLAIN', 'QUOTE_DOUBLE', 'QUOTE_SINGLE', 'BLOCK_LITERAL', 'BLOCK_FOLDED');
  const property = fc.property(word, value, value, defaultStringType, (name, description, body, defaultStringType) => {
    const settings = stringify({ description, name }, { defaultStringType, defaultKeyType: 'PLAIN', lineWidth: 30 });
    expect(splitFrontMatter(`---\n${settings}---\n${body}`)).toEqual({
      name,
      description: description.replace(/\s+/g, ' ').trim(),
      body: body.trim(),
    });
  });
  fc.assert(property, runs(500));
});
