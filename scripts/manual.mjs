// Writes the parts of the manual that repeat the code, from the build: `npm run manual`.
// Each part stands between `<!--NAME-->` and `<!--/NAME-->`. test/docs/generated.test.ts fails when one is stale.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { Command } from 'commander';
import { DIST, ROOT } from './project.mjs';

const built = (file) => createRequire(import.meta.url)(join(DIST, file));
const { addCommands } = built('cli/command-list.js');
const { OBSTACLES, REFUSALS } = built('spider/conflicts.js');
const { optionsSchema } = built('spider/request.js');
const { PER_REQUEST_SETTINGS, REQUEST_DEFAULTS, routeSchema, spiderSchema } = built('spider/settings.js');

export const GENERATED_PAGES = ['cli', 'conflicts', 'spiders'].map((name) => `docs/reference/${name}.md`);

const program = new Command();
await addCommands(program, () => true);

function usages(command, prefix = '') {
  const name = prefix + command.name();
  if (command.commands.length) return command.commands.flatMap((each) => usages(each, `${name} `));
  const words = command.registeredArguments.map((argument) => {
    const word = argument.name().toUpperCase() + (argument.variadic ? '...' : '');
    return argument.required ? word : `[${word}]`;
  });
  return `- \`${[name, ...words].join(' ')}\`: ${command.description()}`;
}

function commands() {
  const groups = new Set(program.commands.map((command) => command.helpGroup()));
  const section = (group) => {
    const members = program.commands.filter((command) => command.helpGroup() === group);
    return [`## ${group.replace(/:$/, '')}`, '', ...members.flatMap((command) => usages(command))].join('\n');
  };
  return [...groups].map(section).join('\n\n');
}

function conflicts(rows, relation) {
  const code = (setting) => setting.replace(/^(a \w+'s )?(.*)/, '$1`$2`');
  const line = ({ under, excludes, reason }) => {
    const settings = Object.keys(excludes);
    const subject = settings.length > 1 ? 'the setting' : settings[0];
    return `- **${under}** ${relation} ${settings.map(code).join(', ')}: ${reason(subject)}.`;
  };
  return rows.map(line).join('\n');
}

/**
 * Rewrites a list whose entries are "- `name`, `name`: meaning". The meanings are written on the page. The names must be
 * those of `shape`, and `label` gives each as it is shown.
 */
function settings(list, shape, label = (name) => `\`${name}\``) {
  const unlisted = new Set(Object.keys(shape));
  const text = list.replace(/^- (`.*?): /gm, (_, head) => {
    const names = [...head.matchAll(/`(\w+)`/g)].map(([, name]) => name);
    const unknown = names.find((name) => !unlisted.delete(name));
    if (unknown) throw new Error(`spiders.md lists ${unknown} twice, or it is no setting; remove it`);
    return `- ${names.map(label).join(', ')}: `;
  });
  if (unlisted.size) throw new Error(`spiders.md lacks ${[...unlisted].join(', ')}; add each, with its meaning`);
  return text;
}

const size = (bytes) => (bytes < 2 ** 30 ? `${bytes / 2 ** 20} MB` : `${bytes / 2 ** 30} GB`);

function spiderSetting(name) {
  const value = REQUEST_DEFAULTS[name] ?? spiderSchema.shape[name].safeParse(undefined).data;
  const shown = /Bytes$/.test(name) ? size(value) : inspect(value);
  const mark = PER_REQUEST_SETTINGS.includes(name) ? '†' : '';
  return `\`${name}\`${mark}${value === undefined || typeof value === 'object' ? '' : ` (${shown})`}`;
}

const routeOnly = Object.entries(routeSchema.shape).filter(([name]) => !PER_REQUEST_SETTINGS.includes(name));

const PARTS = {
  commands,
  refusals: () => conflicts(REFUSALS, 'excludes'),
  obstacles: () => conflicts(OBSTACLES, 'is closed by'),
  routes: (list) => settings(list, Object.fromEntries(routeOnly)),
  options: (list) => settings(list, optionsSchema.shape),
  settings: (list) => settings(list, spiderSchema.shape, spiderSetting),
};

/** A page's text, with its generated parts up to date. */
export const regenerate = (text) =>
  text.replace(
    /<!--(\w+)-->(.*?)<!--\/\1-->/gs,
    (_, name, part) => `<!--${name}-->\n${PARTS[name](part.trim())}\n<!--/${name}-->`,
  );

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const page of GENERATED_PAGES.map((path) => join(ROOT, path))) {
    writeFileSync(page, regenerate(readFileSync(page, 'utf8')));
  }
}
