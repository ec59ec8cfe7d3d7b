import { type Metric, tallyName } from '../../engine/tally.js';
import type { Stats, Status } from '../../frontier/frontier.js';
import { getOrCreate } from '../../util/maps.js';

/** What a run has put on the failed list. As in a tally's `failed`, gone pages are among them. */
export const countListed = ({ progress }: Pick<Status, 'progress'>): number => progress.failures + (progress.gone ?? 0);

/** One route's part of a run's tally. */
export class RouteTally {
  readonly #rows: { metric: Metric; subjects: string[]; count: number }[] = [];

  private constructor(
    readonly route: string,
    private readonly all: Stats,
  ) {}

  static split(all: Stats): RouteTally[] {
    const routes = new Map<string, RouteTally>();
    for (const [name, count] of Object.entries(all).sort()) {
      const [route, metric, ...subjects]: [string, Metric, ...string[]] = JSON.parse(name);
      getOrCreate(routes, route, () => new RouteTally(route, all)).#rows.push({ metric, subjects, count });
    }
    return [...routes.values()];
  }

  /** What has been counted since an earlier tally of the route. */
  since(earlier: RouteTally): RouteTally {
    const counts = Object.entries(this.all).map(([name, count]) => [name, count - (earlier.all[name] ?? 0)]);
    return RouteTally.split(Object.fromEntries(counts)).find(({ route }) => route === this.route) ?? this;
  }

  get(metric: Metric, ...subjects: string[]): number {
    return this.all[tallyName(this.route, metric, ...subjects)] ?? 0;
  }

  /** The counts of a metric whose subjects start with these, greatest first. */
  rows(metric: Metric, ...first: string[]): { subjects: string[]; count: number }[] {
    const matching = this.#rows.filter(
      (row) => row.metric === metric && first.every((subject, index) => row.subjects[index] === subject),
    );
    return matching.sort((a, b) => b.count - a.count);
  }
}
