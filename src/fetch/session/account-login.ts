import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Lock, tryLock } from '../../store/ttl-store/lock.js';
import { messageOf } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { BrowserLost, HandBack, NoBrowser } from '../errors.js';
import type { Trip } from '../fetch-context.js';
import { fromBrowser, Jar } from './jar.js';
import { type Credentials, LoginRefused } from './perform-login.js';
import { siteOf } from './site.js';

const BOOK = 'logins';
const LOCK_MS = 8000;
/** How long a request waits for a login before it frees its slot. It is less than the lock outlasts a failure. */
const WAIT_MS = 4000;
const POLL_MS = 100;
const MAX_UNREACHABLE = 3;

export interface Session extends Credentials {
  /** Names its cookie jars and browser contexts. */
  id: string;
  /** Whether it replaced a session that never got a page either. */
  secondTry: boolean;
}

/** One account's login, as one process sees it. Whichever worker holds the lock logs in for the whole cluster. */
export class AccountLogin {
  #session: Session | undefined;
  #proven: string | undefined;
  #unreachable = 0;

  constructor(private readonly account: string) {}

  /** A session other than `ended`. `logIn` is absent on a worker that has no browser. */
  async session(trip: Trip, logIn: (() => Promise<Credentials>) | undefined, ended?: Session): Promise<Session> {
    const giveUpAt = Date.now() + Math.min(WAIT_MS, (trip.deadline - Date.now()) / 2);
    const usable = (session?: Session): session is Session => session !== undefined && session.id !== ended?.id;
    for (let session = this.#session; !usable(session); session = this.#session) {
      this.#session = await this.#read(trip);
      if (usable(this.#session)) break;
      if (!logIn || Date.now() > giveUpAt) trip.abort(new HandBack(POLL_MS));
      const lock = await tryLock(trip.commons.shelf, this.#lock(trip), LOCK_MS);
      // The login outlives this request, which may be handed back meanwhile.
      if (lock) this.#replace(trip, lock, logIn, ended).catch((error) => trip.log.warn(`login: ${messageOf(error)}`));
      await sleep(POLL_MS);
    }
    return this.#session as Session;
  }

  /** Notes that a page has accepted the session. */
  async prove({ notes }: Trip, { id }: Session): Promise<void> {
    if (this.#proven === id) return;
    this.#proven = id;
    await notes.set(BOOK, { [`proven ${this.account}`]: id });
  }

  async isProven({ notes }: Trip, { id }: Session): Promise<boolean> {
    return this.#proven === id || (await notes.get(BOOK, [`proven ${this.account}`]))[0] === id;
  }

  /** Two logins in a row have got no page: pauses the task, and forgets the session so that `resume` tries anew. */
  async giveUp(trip: Trip): Promise<never> {
    await trip.commons.shelf.set(this.#lock(trip), 'refused', LOCK_MS);
    await trip.notes.set(BOOK, { [this.account]: null });
    this.#session = undefined;
    await this.#pause(trip, 'the site still treats it as logged out; check its password and login.perform');
    return trip.abort(new HandBack());
  }

  async #replace(trip: Trip, lock: Lock, logIn: () => Promise<Credentials>, ended?: Session): Promise<void> {
    try {
      const old = await this.#read(trip);
      if (!old || old.id === ended?.id) await this.#store(trip, await logIn(), old);
      await lock.release();
    } catch (error) {
      // The lock is left to run out, so that the requests now waiting don't each try again.
      if (error instanceof BrowserLost) throw error;
      const hopeless = error instanceof LoginRefused || error instanceof NoBrowser;
      if (!hopeless && ++this.#unreachable < MAX_UNREACHABLE) throw error;
      await this.#pause(trip, messageOf(error));
    } finally {
      lock.abandon();
    }
  }

  async #store(trip: Trip, credentials: Credentials, old?: Session): Promise<void> {
    const secondTry = old !== undefined && !(await this.isProven(trip, old));
    const session: Session = { ...credentials, id: `login ${randomUUID()}`, secondTry };
    const sitesOf = ({ storage }: Session): string[] => [
      ...new Set(storage.cookies.map(({ domain }) => siteOf(domain))),
    ];
    for (const site of sitesOf(session)) {
      const cookies = session.storage.cookies.filter(({ domain }) => siteOf(domain) === site);
      await new Jar(trip.notes, session.id, site).write(cookies.map(fromBrowser));
    }
    await trip.notes.set(BOOK, { [this.account]: JSON.stringify(session) });
    for (const site of old ? sitesOf(old) : []) await new Jar(trip.notes, old?.id, site).clear();
    this.#unreachable = 0;
    trip.log.info({ account: this.account }, 'logged in');
  }

  async #pause(trip: Trip, cause: string): Promise<void> {
    const reason = redacted(`the login of account "${this.account}" failed: ${cause}`);
    this.#unreachable = 0;
    trip.log.error(reason);
    await trip.pauseTask(reason);
  }

  async #read({ notes }: Trip): Promise<Session | undefined> {
    const [json] = await notes.get(BOOK, [this.account]);
    return json === undefined ? undefined : JSON.parse(json);
  }

  #lock({ taskId }: Trip): string {
    return `login:${taskId}:${this.account}`;
  }
}
