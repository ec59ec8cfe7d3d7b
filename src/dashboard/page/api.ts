const READ_TIMEOUT_MS = 15_000;
const HEALTH_EVERY_MS = 1000;

export class NeedsToken extends Error {}

/** The request's idempotency key was used before, for another request. */
export class KeyUsed extends Error {
  constructor(readonly taskid: number) {
    super();
  }
}

async function call(path: string, options: RequestInit): Promise<Response> {
  const response = await fetch(path, options).catch(({ name }: Error) => {
    throw new Error(
      name === 'TimeoutError'
        ? `no answer came in ${READ_TIMEOUT_MS / 1000} s; a part of Redis may be down, or the dashboard may be overloaded`
        : 'the dashboard is not answering; check that "crawl-cluster dashboard" is still running',
    );
  });
  if (response.ok) return response;
  // A proxy's own error page is no JSON.
  const { error = `the answer was HTTP ${response.status}`, taskid } = await response.json().catch(() => ({}));
  if (taskid) throw new KeyUsed(taskid);
  throw response.status === 401 ? new NeedsToken(error) : new Error(error);
}

const get = (path: string): Promise<Response> => call(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });

export const read = async <Answer>(path: string): Promise<Answer> => (await get(path)).json();

/** For an answer that may take minutes. */
export const readSlow = async <Answer>(path: string, signal: AbortSignal): Promise<Answer> =>
  (await call(path, { signal })).json();

export const readText = async (path: string): Promise<string> => (await get(path)).text();

/** The lines stay text, since parsing would round large integers. */
export const readLines = async (path: string): Promise<string[]> => (await readText(path)).split('\n').filter(Boolean);

export async function post<Answer>(path: string, body: object = {}, headers: object = {}): Promise<Answer> {
  const options = {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  };
  return (await call(path, options)).json();
}

export const signOut = (): Promise<unknown> =>
  call('session', { method: 'DELETE', signal: AbortSignal.timeout(READ_TIMEOUT_MS) });

/** Calls `changed` when Redis goes or returns. The page itself may be read only every few seconds. */
export function watchHealth(changed: () => unknown, wasUp = true): void {
  setTimeout(async () => {
    const isUp = document.hidden ? wasUp : await get('healthz').then(Boolean, () => false);
    if (isUp !== wasUp) changed();
    watchHealth(changed, isUp);
  }, HEALTH_EVERY_MS);
}
