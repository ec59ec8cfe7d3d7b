import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MemoryTaskKv } from '../../../src/frontier/memory/memory-task-kv.js';
import { Tables } from '../../../src/frontier/memory/tables.js';
import { openRunOutput } from '../../../src/items/export/run-output.js';
import { serialise } from '../../../src/items/pipeline/serialise.js';
import { jsonLines } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import { sheetRows } from '../../support/sheets.js';
import { FULL } from '../../support/size.js';

async function save(
  file: string,
  items: object[],
  { state = undefined, kv = new MemoryTaskKv(new Tables()), run = 1 } = {},
) {
  const output = await openRunOutput(file, state, kv);
  await output.write(items.map((item, at) => ({ id: `${at}`, run, type: 'item', json: serialise(item) })));
  await output.close({ failed: false });
}

async function column(values: unknown[]) {
  const file = join(tempFolder(), 'a.xlsx');
  await save(
    file,
    values.map((value, n) => ({ n, value })),
  );
  return (await sheetRows(file)).slice(1).map(([, value]) => value);
}

test('numbers and booleans are typed, and text stays text', async () => {
  const same = [
    -3.25,
    0,
    999_999_999_999_999,
    true,
    '=1+1',
    '007',
    '-20%',
    ' 水 <&> ',
    'a\r\nb\x1b',
    '_x0041_',
    '\uffff',
  ];
  expect(await column(same)).toEqual(same);
});

test('what a cell would round or could not hold is text', async () => {
  const values = [1234567890123456, 12345678901234567890n, ['a'], { id: 12345678901234567890n }];
  expect(await column(values)).toEqual([
    '1234567890123456',
    '12345678901234567890',
    '["a"]',
    '{"id":12345678901234567890}',
  ]);
});

test.each([
  [
    ['2027-01-05', ''],
    [new Date('2027-01-05'), null],
  ],
  [['2027-01-05T09:30:00'], [new Date('2027-01-05T09:30:00Z')]],
  [
    ['2027-01-05T00:30:00+01:00', new Date(0)],
    [new Date('2027-01-04T23:30:00Z'), new Date(0)],
  ],
])('a column of dates is typed: %j', async (values, cells) => {
  expect(await column(values)).toEqual(cells);
});

test.each([
  [['2027-01-05', 'A-17']],
  [['2027-02-30']],
  [['1899-12-31']],
  [['2027-01-05T09:30:00', '2027-01-05T09:30:00Z']],
])('a column that is not all dates of one kind stays text: %j', async (values) =>
  expect(await column(values)).toEqual(values),
);

test('no items give a workbook that opens, and later runs of a state folder add rows and columns', async () => {
  const file = join(tempFolder(), 'a.xlsx');
  const folder = { state: tempFolder(), kv: new MemoryTaskKv(new Tables()) };
  await save(file, [], folder);
  expect(await sheetRows(file)).toEqual([]);
  await save(file, [{ a: 1 }], { ...folder, run: 2 });
  await save(file, [{ b: 2 }], { ...folder, run: 3 });
  expect(await sheetRows(file)).toEqual([
    ['a', 'b'],
    [1, null],
    [null, 2],
  ]);
});

const TOO_LARGE: [string, () => object[]][] = [
  [
    '32,767 characters, and "text" of item 2 has 32768',
    () => [{ text: 'x'.repeat(32_767) }, { text: 'x'.repeat(32_768) }],
  ],
  ['16,384 fields', () => [Object.fromEntries(Array.from({ length: 16_385 }, (_, n) => [`f${n}`, n]))]],
];
if (FULL) TOO_LARGE.push(['1,048,575 items', () => Array(1_048_576).fill({ n: 1 })]);

test.each(TOO_LARGE)('past %s, the old file stays and the items are saved beside it', async (limit, make) => {
  const [folder, items] = [tempFolder(), make()];
  const file = join(folder, 'a.xlsx');
  writeFileSync(file, 'old');
  const error = await save(file, items).catch((thrown) => thrown);
  expect(error.message).toContain(limit);
  expect(error.message).toContain(`All the items are in ${file}.partial.jsonl`);
  expect(readdirSync(folder).sort()).toEqual(['a.xlsx', 'a.xlsx.partial.jsonl']);
  expect(readFileSync(file, 'utf8')).toBe('old');
  expect(jsonLines(readFileSync(`${file}.partial.jsonl`, 'utf8'))).toHaveLength(items.length);
});
