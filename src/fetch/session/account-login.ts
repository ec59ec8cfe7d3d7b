import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Lock, tryLock } from '../../store/ttl-store/lock.js';
import { readMessage } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import type { AttemptState } from '../attempt-state.js';
import { BrowserLost, BrowserUnreachable, LocalShortage, NoBrowser, Requeue } from '../errors.js';
import type { TaskServices } from '../task-services.js';
import { type Credentials, LoginRefused, type Session } from './credentials.js';
import { type CookieStore, fromBrowser, Jar } from './jar.js';
import { LoginStorage } from './login-storage.js';
import { registrableDomain } from './site.js';

const NAMESPACE = 'logins';
const LOCK_MS = 8000;
/** How long a request waits for a login before it frees its slot. It is less than the lock outlasts a failure. */
const WAIT_MS = 4000;
const POLL_MS = 100;
const MAX_UNREACHABLE = 3;

/** One account's login, as one process sees it. Whichever worker holds the lock logs in for the whole cluster. */
export class AccountLogin {
  #session: Session | undefined;
  #storage: LoginStorage | undefined;
  #proven: string | undefined;
  #unreachable = 0;

  constructor(
    private readonly task: TaskServices & CookieStore,
    private readonly account: string,
    /** What it is stored under. The lock is the account's, so that a wrong password is not tried for every session. */
    private readonly key: string,
  ) {}

  /** A session other than `ended`. `logIn` is absent on a worker that has no browser. */
  async session(
    attempt: AttemptState,
    logIn: (() => Promise<Credentials>) | undefined,
    ended?: Session,
  ): Promise<Session> {
    const giveUpAt = Date.now() + Math.min(WAIT_MS, (attempt.deadline - Date.now()) / 2);
    const usable = (session?: Session): session is Session => session !== undefined && session.id !== ended?.id;
    for (let session = this.#session; !usable(session); session = this.#session) {
      this.#session = await this.#read();
      if (usable(this.#session)) break;
      if (!logIn || Date.now() > giveUpAt) attempt.abort(new Requeue(POLL_MS));
      const lock = await tryLock(this.task.shared.ttlStore, this.#lock(), LOCK_MS);
      // The login outlives this request, which may be requeued meanwhile.
      if (lock)
        this.#replace(attempt, lock, logIn, ended).catch((error) => attempt.log.warn(`login: ${readMessage(error)}`));
      await sleep(POLL_MS);
    }
    return this.#session as Session;
  }

  storage(session: Session): LoginStorage {
    if (this.#storage?.sessionId !== session.id) this.#storage = new LoginStorage(this.task, session);
    return this.#storage;
  }

  /** Notes that a page has accepted the session. */
  async prove({ id }: Session): Promise<void> {
    if (this.#proven === id) return;
    this.#proven = id;
    await this.task.kv.set(NAMESPACE, { [`proven ${this.key}`]: id });
  }

  async isProven({ id }: Session): Promise<boolean> {
    return this.#proven === id || (await this.task.kv.get(NAMESPACE, [`proven ${this.key}`]))[0] === id;
  }

  /** Two logins in a row have got no page: pauses the task, and forgets the session so that `resume` tries anew. */
  async giveUp(attempt: AttemptState): Promise<never> {
    await this.task.shared.ttlStore.set(this.#lock(), 'refused', LOCK_MS);
    await this.task.kv.set(NAMESPACE, { [this.key]: null });
    this.#session = undefined;
    await this.#pause(attempt, 'the site still treats it as logged out; check its password and login.perform');
    return attempt.abort(new Requeue());
  }

  async #replace(attempt: AttemptState, lock: Lock, logIn: () => Promise<Credentials>, ended?: Session): Promise<void> {
    try {
      const old = await this.#read();
      if (!old || old.id === ended?.id) await this.#store(attempt, await logIn(), old);
      await lock.release();
    } catch (error) {
      // The lock is left to run out, so that the requests now waiting don't each try again.
      if ([BrowserLost, BrowserUnreachable, LocalShortage].some((kind) => error instanceof kind)) throw error;
      const isPermanent = error instanceof LoginRefused || error instanceof NoBrowser;
      if (!isPermanent && ++this.#unreachable < MAX_UNREACHABLE) throw error;
      await this.#pause(attempt, readMessage(error));
    } finally {
      lock.abandon();
    }
  }

  async #store(attempt: AttemptState, credentials: Credentials, old?: Session): Promise<void> {
    const secondTry = old !== undefined && !(await this.isProven(old));
    const session: Session = { ...credentials, id: `login ${randomUUID()}`, secondTry };
    const cookieSites = ({ storage }: Session) =>
      new Set(storage.cookies.map(({ domain }) => registrableDomain(domain)));
    for (const site of cookieSites(session)) {
      const cookies = session.storage.cookies.filter(({ domain }) => registrableDomain(domain) === site);
      await new Jar(this.task, session.id, site).write(cookies.map(fromBrowser));
    }
    const sealed = this.task.spider.secrets.seal(session, {
      headers: { by: 'spider' },
      storage: { by: 'site' },
      sessionStorage: { by: 'site' },
    });
    await this.task.kv.set(NAMESPACE, { [this.key]: JSON.stringify(sealed) });
    for (const site of old ? cookieSites(old) : []) await new Jar(this.task, old?.id, site).clear();
    if (old) await this.storage(old).clear();
    this.#unreachable = 0;
    attempt.log.info({ account: this.account }, 'logged in');
  }

  async #pause(attempt: AttemptState, cause: string): Promise<void> {
    const reason = redacted(`the login of account "${this.account}" failed: ${cause}`);
    this.#unreachable = 0;
    attempt.log.error(reason);
    await this.task.pause(reason);
  }

  async #read(): Promise<Session | undefined> {
    const [json] = await this.task.kv.get(NAMESPACE, [this.key]);
    return json === undefined ? undefined : this.task.spider.secrets.unseal<Session>(JSON.parse(json));
  }

  #lock(): string {
    return `login:${this.task.id}:${this.account}`;
  }
}
