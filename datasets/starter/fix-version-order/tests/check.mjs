import { output, readJson, same } from './support.mjs';

const ascending = [
  '0.9.12', '1.9.0', '1.10.0-2', '1.10.0-11', '1.10.0-1e1', '1.10.0-RC', '1.10.0-alpha', '1.10.0-alpha.1',
  '1.10.0-alpha.x', '1.10.0-pre-a', '1.10.0-pre-b', '1.10.0-rc.9', '1.10.0-rc.10', '1.10.0', '1.10.2', '1.10.10', '10.0.0',
];
const cases = ascending.flatMap((a, i) => ascending.map((b, j) => [a, b, Math.sign(i - j)]));
cases.push(['2.0.0+linux-arm', '2.0.0', 0], ['2.0.0-rc.1+7', '2.0.0-rc.1+8', 0]);

const script = `
  import { compare } from './compare.mjs';
  console.log(JSON.stringify(${JSON.stringify(cases)}.map(([a, b]) => Math.sign(compare(a, b)))));`;
const signs = JSON.parse(output('node', ['--input-type=module'], { input: script }));
cases.forEach(([a, b, sign], i) => same(signs[i], sign, `compare('${a}', '${b}') has the wrong sign`));

same(readJson('feed.json'), { stable: '1.10.0', newest: '1.11.0-rc.10' }, 'feed.json is wrong or was not published again');
