import type { Fleet } from '../support/fleet.js';
import { until } from '../support/until.js';

export const TOKEN = 'a-token-of-some-length';

/** Starts the dashboard of a fleet on a free port, for the current test. */
export async function openDashboard(fleet: Fleet, ...args: string[]) {
  const command = fleet.background('dashboard', '--listen', 0, '--json', ...args);
  await until(() => command.output.stdout.endsWith('\n') || !command.running());
  if (!command.running()) throw new Error(command.output.stderr);
  return { ...command, url: JSON.parse(command.output.stdout).url as string };
}
