import type { Command } from 'commander';

/** vscrapy's two-letter flags. Commander supports only one-letter short flags, and would read `-pa` as `-p a`. */
const LONG_FORMS = new Map([
  ['-ho', '--host'],
  ['-po', '--port'],
  ['-pa', '--password'],
  ['-db', '--db'],
  ['-cl', '--clear'],
  ['-ta', '--taskid'],
  ['-la', '--latest'],
  ['-ls', '--list'],
  ['-li', '--limit'],
]);

/** Expands the two-letter flags in `words`. A flag's value is never expanded, even if it looks like a flag. */
export function withLongForms(program: Command, words: string[]): string[] {
  const spelt: string[] = [];
  const options = [...program.options];
  const rest = [...words];
  let command = program;
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return [...spelt, word, ...rest];
    const flag = LONG_FORMS.get(word) ?? word;
    const option = options.find(({ short, long }) => flag === short || flag === long);
    // Joined to its flag, since commander looks for the global flags in every word that stands alone.
    if (option?.required && rest.length) spelt.push(`${option.long}=${rest.shift()}`);
    else spelt.push(option ? flag : word);
    const named = command.commands.find((each) => each.name() === word);
    if (named) {
      command = named;
      options.push(...named.options);
    }
  }
  return spelt;
}
