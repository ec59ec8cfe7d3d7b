// Installs what is missing. "browser" limits it to what a crawl needs, "unit" to what the unit tests need, and "full"
// to what only test:full needs.
import { spawnSync } from 'node:child_process';
import { fail, succeeds } from './project.mjs';
import { BROWSER, FOR_FULL_TESTS, FOR_TESTS, FOR_UNIT_TESTS, onPath } from './setup/needs.mjs';
import { installPackages } from './setup/packages.mjs';

/** The command that runs apt-get with no prompt, if this user has one. */
function findApt() {
  if (!onPath('apt-get')) return undefined;
  const apt = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', '-o', 'DPkg::Lock::Timeout=120'];
  if (process.getuid() === 0) return apt;
  return spawnSync('sudo', ['-n', 'true']).status === 0 ? ['sudo', '-n', ...apt] : undefined;
}

async function lacking(needs) {
  const present = await Promise.all(needs.map((need) => need.present()));
  return needs.filter((_, index) => !present[index]);
}

function installWithApt(needs) {
  const apt = findApt();
  if (!apt) return;
  console.error(`Installing with apt-get: ${needs.map((need) => need.apt).join(', ')}`);
  succeeds(...apt, 'update');
  // Slim images tell dpkg to drop /usr/share/doc, where the Python manual lives.
  const options = ['-y', '--no-install-recommends', '-o', 'Dpkg::Options::=--path-include=/usr/share/doc/*'];
  // One at a time, so that a package which this release lacks does not stop the others.
  for (const need of needs) succeeds(...apt, 'install', ...options, need.apt);
}

function advice({ name, manual }) {
  return `  ${name}: ${manual[Object.keys(manual).find(onPath)] ?? manual.any}`;
}

const SUBSETS = new Map([
  ['browser', [BROWSER]],
  ['unit', FOR_UNIT_TESTS],
  ['full', FOR_FULL_TESTS],
]);

const [only, ...extra] = process.argv.slice(2);
if (extra.length || (only && !SUBSETS.has(only))) fail('Usage: node scripts/setup.mjs [browser|unit|full]');

installPackages();
let missing = await lacking(SUBSETS.get(only) ?? [BROWSER, ...FOR_TESTS]);
if (missing.some(({ apt }) => apt)) installWithApt(missing);
for (const { name, otherwise } of await lacking(missing)) {
  if (!otherwise) continue;
  console.error(`Installing ${name}: ${otherwise.join(' ')}`);
  succeeds(...otherwise);
}
missing = await lacking(missing);
if (missing.length) fail(['Install these, then try again:', ...missing.map(advice)].join('\n'));
