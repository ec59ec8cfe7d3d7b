import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Reads a .d.ts file as tsc writes it, where only a statement starts in the first column. */
function read(file: string) {
  const text = readFileSync(file, 'utf8').replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '');
  const module = { own: new Map<string, string>(), from: new Map<string, string>(), exported: [], stars: [] };
  for (const statement of text.split(/\n(?=[a-z])/)) {
    const [, verb, names, source] = /^(import|export) (?:type )?(\{.*\}|\*) from '(\..*)\.js'/.exec(statement) ?? [];
    const declared = /^(?:export )?(?:declare )?(?:interface|type|function|class|const) (\w+)/.exec(statement)?.[1];
    const path = source && join(dirname(file), `${source}.d.ts`);
    const listed = names?.replace(/\btype /g, '').match(/\w+/g) ?? [];
    if (names === '*') module.stars.push(path);
    for (const name of listed) module.from.set(name, path);
    if (declared) module.own.set(declared, statement.replace(/^(export )?(declare )?/, '').trim());
    if (verb === 'export') module.exported.push(...listed);
    else if (declared && statement.startsWith('export')) module.exported.push(declared);
  }
  return module;
}

function exportsOf(file: string): [name: string, file: string][] {
  const { exported, stars } = read(file);
  return [...exported.map((name) => [name, file]), ...stars.flatMap(exportsOf)];
}

/** The names that an entry point exports, and the declaration of each and of every type that it leads to. */
export function declarationsOf(entry: string, seen: Set<string>, alsoReached: [name: string, file: string][] = []) {
  const declarations = [];
  const visit = (name: string, file: string) => {
    const { own, from } = read(file);
    const text = own.get(name);
    if (!text) return from.has(name) && visit(name, from.get(name));
    // The report lists the schemas' settings by themselves.
    if (seen.has(text) || /^const \w+: .*\bz\.Zod/s.test(text)) return;
    seen.add(text);
    declarations.push({ name, text: text.replaceAll('    ', '  ') });
    for (const word of new Set(text.replace(/\w+\??[:(]/g, '').match(/\w+/g))) visit(word, file);
  };
  const exported = exportsOf(entry);
  for (const [name, file] of [...exported, ...alsoReached]) visit(name, file);
  return {
    names: exported.map(([name]) => name).sort(),
    declarations: declarations.sort((a, b) => a.name.localeCompare(b.name)).map(({ text }) => text),
  };
}
