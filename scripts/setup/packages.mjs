import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fail, ROOT, succeeds } from '../project.mjs';

const readJson = (...path) => JSON.parse(readFileSync(join(ROOT, ...path), 'utf8'));

/** Compares versions, not file times, which a checkout changes. Optional packages belong to other platforms. */
function upToDate() {
  return Object.entries(readJson('package-lock.json').packages).every(([folder, { version, optional }]) => {
    if (!folder) return true;
    return existsSync(join(ROOT, folder, 'package.json'))
      ? readJson(folder, 'package.json').version === version
      : optional;
  });
}

export function installPackages() {
  if (upToDate()) return;
  console.error('Installing the npm packages: npm ci');
  // With scripts, npm would run `prepare`, a build inside the one that is starting. No package needs its own.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  if (!succeeds('npm', 'ci', ...flags)) fail('npm ci failed; see its output above.');
}
