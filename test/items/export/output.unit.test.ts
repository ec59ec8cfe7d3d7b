import {
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { MemoryTaskKv } from '../../../src/frontier/memory/memory-task-kv.js';
import { Tables } from '../../../src/frontier/memory/tables.js';
import { splitFields } from '../../../src/items/export/fields.js';
import { openOutput } from '../../../src/items/export/open-output.js';
import { openRunOutput } from '../../../src/items/export/run-output.js';
import { serialise } from '../../../src/items/pipeline/serialise.js';
import { jsonLines } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import { SEED } from '../../support/size.js';

const stored = (data, id, type = 'item', run = 1) => ({ id: String(id), type, run, json: serialise(data, 1e7) });
const numbered = (...numbers) => numbers.map((n) => stored({ n: `${n}` }, n));
const read = (file) => readFileSync(file, 'utf8');
const newNotes = () => new MemoryTaskKv(new Tables());

async function save(file, items, kv?) {
  const output = await openOutput(file, kv);
  await output.write(items);
  await output.close();
}

const newState = () => ({ folder: tempFolder(), kv: newNotes() });

async function run(file, items, { state = undefined, failed = false, freshRun = 0 } = {}) {
  const output = await openRunOutput(file, state?.folder, state?.kv ?? newNotes());
  await output.write(items);
  return output.close({ failed, freshRun });
}

async function exported(name, items) {
  const file = join(tempFolder(), name);
  await save(
    file,
    items.map((data, at) => stored(data, at)),
  );
  return read(file);
}

function parseCsv(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^",\r\n]*))(,|\r\n)/gy)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== ',') rows.push([]);
  }
  const [header, ...body] = rows.slice(0, -1);
  return body.map((row) => Object.fromEntries(row.map((cell, at) => [header[at], cell])));
}

describe.each([
  ['jsonl', jsonLines],
  ['json', JSON.parse],
  ['csv', parseCsv],
])('%s', (extension, parse) => {
  const name = `items.${extension}`;
  const numbersIn = (file) => parse(read(file)).map(({ n }) => Number(n));

  test('awkward text and names are read back equal', async () => {
    const item = { '`a b`,"': '"\\ 😀 中文,', select: 'a\nb', cr: 'a\rb\u2028\x9b', long: '中x'.repeat(500_000) };
    expect(parse(await exported(name, [item, item]))).toEqual([item, item]);
  });

  test('large integers stay exact at any depth', async () => {
    const text = await exported(name, [{ id: 2n ** 64n + 1n, nested: [-(2n ** 64n) - 3n] }]);
    expect(text).toMatch(/18446744073709551617,.*\[-18446744073709551619\]/);
  });

  test('no items make a valid file, and leave an old one as it is', async () => {
    const folder = tempFolder();
    const file = join(folder, name);
    expect(await run(file, [])).toBeUndefined();
    expect(numbersIn(file)).toEqual([]);
    for (const state of [undefined, newState()]) {
      writeFileSync(file, 'old');
      await run(file, [], { state });
      expect([read(file), readdirSync(folder)]).toEqual(['old', [name]]);
    }
  });

  test('only a run that does not fail replaces a file, and keeps its mode and a link to it', async () => {
    const folder = tempFolder();
    const [file, link] = [join(folder, `real.${extension}`), join(folder, `item.${extension}`)];
    const pattern = join(folder, `{type}.${extension}`);
    writeFileSync(file, 'old', { mode: 0o600 });
    symlinkSync(file, link);
    const note = await run(pattern, [...numbered(1), stored({ n: 2 }, 2, 'other')], { failed: true });
    expect(note).toBe(`${pattern} was left as it was; the 2 items are in ${pattern}.partial`);
    expect([read(file), numbersIn(`${link}.partial`)]).toEqual(['old', [1]]);
    await run(pattern, numbered(3));
    expect([numbersIn(file), statSync(file).mode & 0o777]).toEqual([[3], 0o600]);
    expect(readdirSync(folder)).toHaveLength(2);
  });

  test("with a state folder, a failed run's items reach the file with the next good run, unless that is fresh", async () => {
    const [file, state] = [join(tempFolder(), name), newState()];
    const ofRun = (n) => [stored({ n }, n, 'item', n)];
    await run(file, ofRun(1), { state, failed: true });
    expect([existsSync(file), numbersIn(`${file}.partial`)]).toEqual([false, [1]]);
    rmSync(`${file}.partial`);
    await run(file, ofRun(2), { state });
    await run(file, ofRun(3), { state, failed: true });
    expect([numbersIn(file), numbersIn(`${file}.partial`)]).toEqual([[1, 2], [3]]);
    await run(file, ofRun(4), { state, freshRun: 4 });
    await run(file, [], { state, freshRun: 4 });
    expect([numbersIn(file), existsSync(`${file}.partial`)]).toEqual([[1, 2, 4], false]);
  });

  test('a run that dies at any step of adding its items to the file loses and repeats none', async () => {
    const items = [2, 3, 4].map((n) => stored({ n, text: 'x'.repeat(50_000) }, n));
    for (let steps = 0, isDone = false; !isDone; steps++) {
      const [file, state] = [join(tempFolder(), name), newState()];
      await run(file, numbered(1), { state });
      const output = await openRunOutput(file, state.folder, state.kv);
      await output.write(items);
      const set = state.kv.set.bind(state.kv);
      let left = steps;
      const dying = vi.spyOn(state.kv, 'set');
      dying.mockImplementation((...args) => (left-- > 0 ? set(...args) : Promise.reject(new Error('killed'))));
      await output.close({ failed: false }).catch(() => {});
      isDone = left >= 0;
      dying.mockRestore();
      await run(file, numbered(5), { state });
      expect(numbersIn(file)).toEqual([1, 2, 3, 4, 5]);
    }
  });

  test('a batch that was cut at any byte is replaced when it comes again', async () => {
    const folder = tempFolder();
    const file = join(folder, name);
    const growing = extension === 'csv' ? join(folder, `.${name}.spool`) : file;
    for (let lost = 0; lost <= 20; lost++) {
      const kv = newNotes();
      await save(file, numbered(1), kv);
      await save(file, numbered(2, 3), kv);
      truncateSync(growing, statSync(growing).size - lost);
      await save(file, numbered(2, 3, 4), kv);
      expect(numbersIn(file)).toEqual([1, 2, 3, 4]);
    }
  });

  test('later runs add to the file, and start afresh once it is taken away', async () => {
    const file = join(tempFolder(), name);
    const kv = newNotes();
    await save(file, [], kv);
    await save(file, numbered(1), kv);
    await save(file, [], kv);
    await save(file, [stored({ n: 2, extra: 'x' }, 1, 'item', 2)], kv);
    expect(numbersIn(file)).toEqual([1, 2]);
    rmSync(file);
    await save(file, numbered(3), kv);
    expect(numbersIn(file)).toEqual([3]);
  });

  test('each type has a file inside the folder, which is finished after a crash', async () => {
    const folder = tempFolder();
    const pattern = join(folder, `{type}.${extension}`);
    const kv = newNotes();
    await save(pattern, [stored({ n: 1 }, 1, 'book'), stored({ n: 2 }, 2, '../up')], kv);
    if (extension === 'csv') writeFileSync(join(folder, 'book.csv'), '');
    await save(pattern, [stored({ n: 3 }, 3, '../up')], kv);
    expect(numbersIn(join(folder, `book.${extension}`))).toEqual([1]);
    expect(numbersIn(join(folder, `%2e%2e%2fup.${extension}`))).toEqual([2, 3]);
  });
});

test('an unknown extension is refused before a file is made', async () => {
  const file = join(tempFolder(), 'items.xml');
  await expect(openOutput(file)).rejects.toThrow(/end its name with .jsonl/);
  expect(existsSync(file)).toBe(false);
});

test('JSON escapes every character that a terminal obeys', async () => {
  expect(await exported('a.ndjson', [{ a: '\x1b\x7f\x9b' }])).toBe('{"a":"\\u001b\\u007f\\u009b"}\n');
});

test('CSV keeps a field and a type that first appear in item 1,000', async () => {
  const last = { n: 'many', late: { at: new Date(0) } };
  const rows = parseCsv(await exported('a.csv', [...Array(999).fill({ n: 1 }), last]));
  expect(rows).toEqual([...Array(999).fill({ n: '1', late: '' }), { n: 'many', late: JSON.stringify(last.late) }]);
});

test('CSV keeps formulas as text and negative numbers as numbers', async () => {
  const text = await exported('a.csv', [{ '=a': '=1+1', b: '+1', c: '-1', d: '@x', e: -1.5, f: null, g: true }]);
  expect(text).toBe("'=a,b,c,d,e,f,g\r\n'=1+1,+1,-1,'@x,-1.5,,true\r\n");
});

test('CSV leaves a signed number alone, and guards whatever only starts like one', async () => {
  const numbers = ['-5.20', '+15550100', '-20%', '-.5', '-1.5e-7', '-$1,200.50', '-1\u00a0234,50 €', '+3,5 %'];
  const formulas = [
    '-2+3',
    '+1-555-0100',
    '-1+cmd|x!A0',
    '-A1',
    '+SUM(1)',
    '-1 A1',
    '-1\n=2',
    '--1',
    '\t-1',
    '＋1',
    '=1',
  ];
  const text = await exported(
    'a.csv',
    [...numbers, ...formulas].map((a) => ({ a })),
  );
  const cells = text.replaceAll('"', '').split('\r\n').slice(1, -1);
  expect(cells).toEqual([...numbers, ...formulas.map((each) => `'${each}`)]);
});

test('CSV writes a lone empty cell as a row', async () => {
  expect(await exported('a.csv', [{ a: null }])).toBe('a\r\n""\r\n');
});

test('a CSV file whose spool is gone is refused and left as it is', async () => {
  const folder = tempFolder();
  const kv = newNotes();
  await save(join(folder, 'a.csv'), numbered(1), kv);
  rmSync(join(folder, '.a.csv.spool'));
  await expect(openOutput(join(folder, 'a.csv'), kv)).rejects.toThrow(/can't be continued/);
  expect(read(join(folder, 'a.csv'))).toBe('n\r\n1\r\n');
});

test('any object splits into the JSON of its fields', () => {
  const property = fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (item) => {
    const fields = Object.entries(item).map(([name, value]) => [name, JSON.stringify(value)]);
    expect([...splitFields(JSON.stringify(item))]).toEqual(fields);
  });
  fc.assert(property, { seed: SEED, numRuns: 300 });
});
