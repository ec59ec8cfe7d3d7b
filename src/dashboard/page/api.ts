const READ_TIMEOUT_MS = 15_000;

export class NeedsToken extends Error {}

async function call(path: string, options: RequestInit): Promise<Response> {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error('the dashboard is not answering; check that "crawl-cluster dashboard" is still running');
  });
  if (response.ok) return response;
  // A proxy's own error page is no JSON.
  const { error = `the answer was HTTP ${response.status}` } = await response.json().catch(() => ({}));
  throw response.status === 401 ? new NeedsToken(error) : new Error(error);
}

const get = (path: string): Promise<Response> => call(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });

export const read = async <Reading>(path: string): Promise<Reading> => (await get(path)).json();

export const readText = async (path: string): Promise<string> => (await get(path)).text();

export async function post<Reply>(path: string, body: object = {}): Promise<Reply> {
  const headers = { 'content-type': 'application/json' };
  return (await call(path, { method: 'POST', headers, body: JSON.stringify(body) })).json();
}
