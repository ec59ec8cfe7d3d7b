import { constants, statSync } from 'node:fs';
import { access, chmod, copyFile, mkdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { findFiles } from './by-type.js';
import { chooseFormat, openFiles } from './open-output.js';
import type { Format, Output, OutputItem } from './output.js';

const PARTIAL = '.partial';

/** A pipe or a device holds nothing to lose, and must not be replaced. */
export const isPipeOrDevice = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() === false;

/**
 * An export that is written to `FILE.partial`, and takes the place of `FILE` only when it is published. Each way to end
 * it gives what the user must be told, if anything.
 */
export class Draft {
  /** With `live`, a file that would replace nothing grows in place, where it can be read meanwhile. */
  static async open(file: string, { live = false } = {}): Promise<Draft> {
    const format = chooseFormat(file);
    const hasOld = (await findFiles(file)).some((path) => statSync(path).size > 0);
    for (const path of await findFiles(file + PARTIAL)) await rm(path);
    const draft = new Draft(file, hasOld, live && !hasOld ? '' : PARTIAL);
    draft.#output = await openFiles(file, (path) => draft.#openFile(path, format));
    return draft;
  }

  #output!: Output;
  #count = 0;
  /** The files that have a draft, with the permissions of those that exist. */
  readonly #modes = new Map<string, number | undefined>();

  private constructor(
    private readonly file: string,
    /** Whether there is an earlier export to lose. */
    readonly hasOld: boolean,
    private readonly suffix: string,
  ) {}

  get isEmpty(): boolean {
    return !this.#count;
  }

  write(items: readonly OutputItem[]): Promise<void> {
    this.#count += items.length;
    return this.#output.write(items);
  }

  /** Replaces the old export, unless that would only empty it and is not meant to. */
  async publish({ mayBeEmpty = false } = {}): Promise<string | undefined> {
    if (this.isEmpty && this.hasOld && !mayBeEmpty) return this.setAside();
    await this.#close();
    for (const [path, mode] of this.#modes) await move(path + this.suffix, mode ? await realpath(path) : path);
    return undefined;
  }

  /** Leaves the old export as it is, with the new items beside it. */
  async setAside(): Promise<string | undefined> {
    await (this.isEmpty ? this.discard() : this.#close());
    if (!this.suffix || isPipeOrDevice(this.file)) return undefined;
    const untouched = `${this.file} was ${this.hasOld ? 'left as it was' : 'not written'}`;
    if (this.isEmpty) return `there are no items, so ${untouched}`;
    return `${untouched}; ${this.#count > 1 ? `the ${this.#count} items are` : 'the item is'} in ${this.file}${PARTIAL}`;
  }

  async discard(): Promise<void> {
    try {
      await this.#output.close();
    } finally {
      for (const path of this.#modes.keys()) await rm(path + this.suffix, { force: true });
    }
  }

  async #openFile(path: string, format: Format): Promise<Output> {
    if (isPipeOrDevice(path)) return format(path);
    const old = await stat(path).catch(() => undefined);
    await (old ? access(path, constants.W_OK) : mkdir(dirname(path), { recursive: true }));
    await writeFile(path + this.suffix, '', { mode: old?.mode });
    this.#modes.set(path, old?.mode);
    return format(path + this.suffix);
  }

  async #close(): Promise<void> {
    await this.#output.close();
    for (const [path, mode] of this.#modes) if (mode) await chmod(path + this.suffix, mode);
  }
}

/** No rename can replace a file that is mounted into a container, or one that a link leads to on another disk. */
async function move(from: string, to: string): Promise<void> {
  await rename(from, to).catch(async (error) => {
    if (error.code !== 'EBUSY' && error.code !== 'EXDEV') throw error;
    await copyFile(from, to);
    await rm(from);
  });
}
