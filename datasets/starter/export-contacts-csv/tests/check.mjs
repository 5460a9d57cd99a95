import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output, same, sameText, scratch } from './support.mjs';

assert.ok(existsSync('export.mjs'), 'export.mjs does not exist');

const file = join(scratch(), 'contacts.json');
function expectRows(what, contacts, rows) {
  writeFileSync(file, JSON.stringify(contacts));
  const csv = output('node', ['export.mjs', file]);
  same(csv.codePointAt(0), 0xfeff, 'the output should start with a byte order mark');
  sameText(csv.slice(1), ['id,name,email,tags,visits', ...rows].map((row) => `${row}\r\n`).join(''), what);
}

expectRows('no contacts', [], []);
expectRows(
  'null, empty and zero values',
  [
    { id: 1, name: 'a', email: null, tags: [], visits: 0 },
    { id: 2, name: 'b', email: '', tags: null },
    { id: 3, name: 'c', active: false },
    { id: 4, name: 'd', email: 'D@Example.COM', tags: ['y', 'x', 'y'], visits: -2, active: null },
  ],
  ['1,a,,"",0', '2,b,"",,', '4,d,d@example.com,y;x,-2'],
);
expectRows(
  'quoting and the formula guard',
  [
    { id: 1, name: '=SUM(1,2)', tags: ['-old', '+new'] },
    { id: 2, name: 'a "b"', tags: ['x,y'] },
    { id: 3, name: 'b\nc', tags: ['d\re'] },
    { id: 4, name: 'c ', tags: ['\tz'] },
  ],
  [`1,"'=SUM(1,2)",,'-old;+new,`, '2,"a ""b""",,"x,y",', '3,"b\nc",,"d\re",', '4,"c ",,\tz,'],
);
expectRows(
  'order by code point, then by numeric id',
  [[1, '😀'], [2, 'Ａ'], [10, 'a'], [9, 'a'], [3, 'Z'], [4, 'é'], [5, '@x'], [6, '5']].map(([id, name]) => ({ id, name })),
  ['6,5,,,', "5,'@x,,,", '3,Z,,,', '9,a,,,', '10,a,,,', '4,é,,,', '2,Ａ,,,', '1,😀,,,'],
);
