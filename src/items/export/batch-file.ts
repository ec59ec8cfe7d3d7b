import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { TaskKv } from '../../store/task-kv.js';
import type { OutputItem } from './output.js';

const NAMESPACE = 'outputs';

/** How a format puts a batch in its file. */
export interface Layout {
  /** Where the next batch starts in a file of `size` bytes. What lies past it is replaced. */
  resumeAt(file: FileHandle, size: number, path: string): number | Promise<number>;
  text(items: readonly OutputItem[], offset: number): Iterable<string>;
  /** A file with no items. */
  empty: string;
}

interface Mark {
  firstId: string;
  run: number;
  offset: number;
}

export async function lastMark(path: string, kv?: TaskKv): Promise<Mark | undefined> {
  const [noted] = (await kv?.get(NAMESPACE, [path])) ?? [];
  return noted === undefined ? undefined : JSON.parse(noted);
}

/** A file that grows by batches. Each is noted first, so one that a crash interrupted is replaced and not repeated. */
export class BatchFile {
  static async open(path: string, layout: Layout, kv?: TaskKv): Promise<BatchFile> {
    const mark = await lastMark(path, kv);
    await mkdir(dirname(path), { recursive: true });
    return new BatchFile(path, await open(path, 'a+'), layout, kv, mark);
  }

  /** Whether what the file holds is from before, and has yet to be replaced. */
  #stale: boolean;

  private constructor(
    private readonly path: string,
    private readonly handle: FileHandle,
    private readonly layout: Layout,
    private readonly kv: TaskKv | undefined,
    private mark: Mark | undefined,
  ) {
    this.#stale = !mark;
  }

  async write(items: readonly OutputItem[]): Promise<void> {
    const [first] = items;
    if (!first) return;
    await this.#dropStale();
    const { handle, layout, mark, path } = this;
    const { size } = await handle.stat();
    // A file that is shorter than its mark has been replaced by the user.
    const again = mark?.firstId === first.id && mark.run === first.run && mark.offset <= size;
    const offset = again ? mark.offset : await layout.resumeAt(handle, size, path);
    if (this.kv) {
      this.mark = { firstId: first.id, run: first.run, offset };
      await this.kv.set(NAMESPACE, { [path]: JSON.stringify(this.mark) });
    }
    if (offset < size) await handle.truncate(offset);
    for (const text of layout.text(items, offset)) await handle.appendFile(text);
  }

  async close({ failed = false } = {}): Promise<void> {
    try {
      if (!failed) await this.#dropStale();
      if ((await this.handle.stat()).size === 0) await this.handle.appendFile(this.layout.empty);
    } finally {
      await this.handle.close();
    }
  }

  async #dropStale(): Promise<void> {
    if (this.#stale && (await this.handle.stat()).size > 0) await this.handle.truncate(0);
    this.#stale = false;
  }
}
