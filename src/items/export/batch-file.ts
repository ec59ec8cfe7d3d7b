import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Notes } from '../../store/notes.js';
import type { OutputItem } from './output.js';

const BOOK = 'outputs';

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

export async function lastMark(path: string, notes?: Notes): Promise<Mark | undefined> {
  const [noted] = (await notes?.get(BOOK, [path])) ?? [];
  return noted === undefined ? undefined : JSON.parse(noted);
}

/** A file that grows by batches. Each is noted first, so one that a crash interrupted is replaced and not repeated. */
export class BatchFile {
  static async open(path: string, layout: Layout, notes?: Notes): Promise<BatchFile> {
    const mark = await lastMark(path, notes);
    await mkdir(dirname(path), { recursive: true });
    const handle = await open(path, 'a+');
    if (!mark && (await handle.stat()).size > 0) await handle.truncate(0);
    return new BatchFile(path, handle, layout, notes, mark);
  }

  private constructor(
    private readonly path: string,
    private readonly handle: FileHandle,
    private readonly layout: Layout,
    private readonly notes: Notes | undefined,
    private mark: Mark | undefined,
  ) {}

  async write(items: readonly OutputItem[]): Promise<void> {
    const [first] = items;
    if (!first) return;
    const { handle, layout, mark, path } = this;
    const { size } = await handle.stat();
    // A file that is shorter than its mark has been replaced by the user.
    const again = mark?.firstId === first.id && mark.run === first.run && mark.offset <= size;
    const offset = again ? mark.offset : await layout.resumeAt(handle, size, path);
    if (this.notes) {
      this.mark = { firstId: first.id, run: first.run, offset };
      await this.notes.set(BOOK, { [path]: JSON.stringify(this.mark) });
    }
    if (offset < size) await handle.truncate(offset);
    for (const text of layout.text(items, offset)) await handle.appendFile(text);
  }

  async close(): Promise<void> {
    try {
      if ((await this.handle.stat()).size === 0) await this.handle.appendFile(this.layout.empty);
    } finally {
      await this.handle.close();
    }
  }
}
