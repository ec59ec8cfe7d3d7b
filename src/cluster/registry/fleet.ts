interface Resources {
  name: string;
  /** The most that it may open. */
  browsers: number;
  /** How many pages it would render at once just now. This follows the machine's load. */
  browserSlots: number;
  concurrency: number;
  inFlight: number;
  /** The fraction of time that the event loop was busy since the last heartbeat. */
  load: number;
  /** Resident memory, without Chromium's. */
  memoryBytes: number;
  openBrowsers: number;
  /** Private memory of the browsers' processes. Only measured on Linux. */
  browserMemoryBytes: number;
}

/** What a process sends in each heartbeat. This is a stored format: only add to it. */
export interface ProcessInfo extends Resources {
  workerId: string;
  index: number;
}

/** The totals of a worker's processes. `load` is their mean. */
export interface WorkerInfo extends Resources {
  processes: number;
}

export function groupByWorker(processes: ProcessInfo[]): WorkerInfo[] {
  const names = new Map(processes.map(({ workerId, name }) => [workerId, name]));
  const workers = [...names].map(([id, name]) => {
    const own = processes.filter(({ workerId }) => workerId === id);
    const total = (field: Exclude<keyof WorkerInfo, 'name' | 'processes'>): number =>
      own.reduce((sum, info) => sum + info[field], 0);
    return {
      name,
      processes: own.length,
      browsers: total('browsers'),
      browserSlots: total('browserSlots'),
      concurrency: total('concurrency'),
      inFlight: total('inFlight'),
      load: Math.round((100 * total('load')) / own.length) / 100,
      memoryBytes: total('memoryBytes'),
      openBrowsers: total('openBrowsers'),
      browserMemoryBytes: total('browserMemoryBytes'),
    };
  });
  return workers.sort((a, b) => a.name.localeCompare(b.name));
}
