import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { TaskKv } from '../../store/task-kv.js';
import type { OutputItem } from './output.js';

const NAMESPACE = 'outputs';

/** How a format puts a batch in its file. */
export interface BatchFormat {
  /** Where the next batch starts in a file of `size` bytes. What lies past it is replaced. */
  resumeAt(file: FileHandle, size: number, path: string): number | Promise<number>;
  text(items: readonly OutputItem[], offset: number): Iterable<string>;
  /** A file with no items. */
  empty: string;
}

interface Checkpoint {
  firstId: string;
  run: number;
  offset: number;
}

export async function lastCheckpoint(key: string, kv?: TaskKv): Promise<Checkpoint | undefined> {
  const [stored] = (await kv?.get(NAMESPACE, [key])) ?? [];
  return stored === undefined ? undefined : JSON.parse(stored);
}

/**
 * A file that grows by batches. Each batch's offset is saved as a checkpoint before it is written, so a batch that a
 * crash interrupted is overwritten when it comes again.
 */
export class BatchFile {
  /** `key` names the file in `kv`. */
  static async open(path: string, format: BatchFormat, kv?: TaskKv, key = path): Promise<BatchFile> {
    const checkpoint = await lastCheckpoint(key, kv);
    await mkdir(dirname(path), { recursive: true });
    return new BatchFile(path, key, await open(path, 'a+'), format, kv, checkpoint);
  }

  /** Whether the file still holds old content, which the first batch replaces. */
  #stale: boolean;

  private constructor(
    private readonly path: string,
    private readonly key: string,
    private readonly handle: FileHandle,
    private readonly format: BatchFormat,
    private readonly kv: TaskKv | undefined,
    private checkpoint: Checkpoint | undefined,
  ) {
    this.#stale = !checkpoint;
  }

  async write(items: readonly OutputItem[]): Promise<void> {
    const [first] = items;
    if (!first) return;
    await this.#dropStale();
    const { handle, format, checkpoint, path } = this;
    const { size } = await handle.stat();
    // If the file is shorter than its checkpoint, the user has replaced it.
    const again = checkpoint?.firstId === first.id && checkpoint.run === first.run && checkpoint.offset <= size;
    const offset = again ? checkpoint.offset : await format.resumeAt(handle, size, path);
    if (this.kv) {
      this.checkpoint = { firstId: first.id, run: first.run, offset };
      await this.kv.set(NAMESPACE, { [this.key]: JSON.stringify(this.checkpoint) });
    }
    try {
      if (offset < size) await handle.truncate(offset);
      for (const text of format.text(items, offset)) await handle.appendFile(text);
    } catch (error) {
      await this.#endAt(offset).catch(() => {});
      throw error;
    }
  }

  /** Takes back a batch that was cut short, so that the file is valid. */
  async #endAt(offset: number): Promise<void> {
    await this.handle.truncate(offset);
    if (offset) for (const text of this.format.text([], offset)) await this.handle.appendFile(text);
  }

  async close(): Promise<void> {
    try {
      if ((await this.handle.stat()).size === 0) await this.handle.appendFile(this.format.empty);
    } finally {
      await this.handle.close();
    }
  }

  async #dropStale(): Promise<void> {
    if (this.#stale && (await this.handle.stat()).size > 0) await this.handle.truncate(0);
    this.#stale = false;
  }
}
