import type { TaskInfo } from '../../cluster/client/task-view.js';
import type { Child } from './dom.js';

export interface Screen {
  /** What the user has chosen to see. It is kept here so that it survives each redraw. */
  filters: {
    taskSearch: string;
    taskLimit?: number;
    /** Tasks that stay in the list although they are old, or no longer match the search. */
    keptTasks: Set<number>;
    logSearches: Map<number, string>;
    changes: Map<number, { kind?: string; run?: string }>;
  };
  readOnly: boolean;
  /** Draws again from what was last read, as after a filter has changed. */
  redraw(): void;
  /** Reads again now, as after a command. */
  refresh(): Promise<void>;
}

/** What has been read for one address of the page. */
export interface View {
  title: string;
  draw(): Child;
}

/** Reads one part of a task's page, and gives the function that draws it. */
export type Tab = (task: TaskInfo, screen: Screen) => Promise<() => Child>;
