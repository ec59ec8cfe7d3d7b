import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from '../../store/ttl-store/lock.js';
import { getOrCreate } from '../../util/maps.js';
import type { TaskServices } from '../task-services.js';
import type { Session } from './credentials.js';
import { type LoginDatabase, readDatabases } from './login-databases.js';
import { Tokens } from './tokens.js';

const LOCK_MS = 8000;
const POLL_MS = 20;

/**
 * Stored values, by an id that is the JSON of `[origin, 'localStorage' or 'sessionStorage', key]`, or of
 * `[origin, 'indexedDB', database, store, key]`. A record's value is JSON too.
 */
export type Entries = Record<string, string>;

/** What a request starts with at one origin. */
export interface OriginStorage {
  /** Records are here only once they have changed, since the browser context has them as they were. */
  entries: Entries;
  /** The ids of all that the login stored. */
  loginIds: string[];
  databases: LoginDatabase[];
}

/** What a login stored in the browser, with the values that pages on any worker have given it since. */
export class LoginStorage {
  readonly sessionId: string;
  readonly origins = new Map<string, OriginStorage>();
  readonly tokens = new Tokens();
  readonly #namespace: string;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly task: TaskServices,
    { id, storage, sessionStorage }: Session,
  ) {
    this.sessionId = id;
    this.#namespace = `storage:${id}`;
    for (const [key, value] of sessionStorage.entries) this.#add(sessionStorage.origin, ['sessionStorage', key], value);
    for (const saved of storage.origins) {
      const { origin, localStorage } = saved;
      for (const { name, value } of localStorage) this.#add(origin, ['localStorage', name], value);
      const { databases, records } = readDatabases(saved);
      if (databases.length) this.#origin(origin).databases = databases;
      for (const { place, json } of records) this.#add(origin, ['indexedDB', ...place], json);
    }
  }

  /** Takes in what other processes have written. */
  refresh(): Promise<void> {
    return this.#inTurn(() => this.#read());
  }

  write(origin: string, id: string, value: string): Promise<void> {
    return this.#inTurn(async () => {
      const { entries, loginIds } = this.#origin(origin);
      if (!loginIds.includes(id) || entries[id] === value) return;
      await this.#read();
      // A page that saves all of its state at once also saves the token that it started with.
      if (this.tokens.hasReplaced(id, value)) return;
      const sealed = this.task.spider.secrets.seal({ value }, { value: { by: 'site' } });
      await this.task.kv.set(this.#namespace, { [id]: JSON.stringify(sealed) });
      this.#note(id, value);
    });
  }

  /** Resolves once the writes so far are stored. */
  get written(): Promise<unknown> {
    return this.#queue;
  }

  /** Takes a lock for the whole cluster until `released` aborts, and then has all that its last holder wrote. */
  async lock(name: string, released: AbortSignal): Promise<void> {
    const take = () => tryLock(this.task.shared.ttlStore, `${this.#namespace}:${name}`, LOCK_MS);
    let lock = await take();
    for (; !lock; lock = await take()) await sleep(POLL_MS, undefined, { signal: released });
    // If this fails, the lock runs out.
    const release = () => this.#queue.then(lock.release).catch(() => {});
    if (released.aborted) await release();
    released.throwIfAborted();
    released.addEventListener('abort', release);
    await this.refresh();
  }

  async clear(): Promise<void> {
    const ids = Object.keys(await this.task.kv.all(this.#namespace));
    if (ids.length) await this.task.kv.set(this.#namespace, Object.fromEntries(ids.map((id) => [id, null])));
  }

  async #read(): Promise<void> {
    for (const [id, stored] of Object.entries(await this.task.kv.all(this.#namespace)))
      this.#note(id, this.task.spider.secrets.unseal<{ value: string }>(JSON.parse(stored)).value);
  }

  #add(origin: string, place: unknown[], value: string): void {
    const id = JSON.stringify([origin, ...place]);
    const { entries, loginIds } = this.#origin(origin);
    loginIds.push(id);
    if (place[0] !== 'indexedDB') entries[id] = value;
    this.tokens.note(id, value);
  }

  #note(id: string, value: string): void {
    const { entries } = this.#origin(JSON.parse(id)[0]);
    if (entries[id] !== value) this.tokens.note(id, value);
    entries[id] = value;
  }

  #origin(origin: string): OriginStorage {
    return getOrCreate(this.origins, origin, () => ({ entries: {}, loginIds: [], databases: [] }));
  }

  /** A read that began before a write must not undo it. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }
}
