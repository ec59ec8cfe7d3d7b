// This function runs inside the page, from its source text, so it must stand alone.

import type { Job, Tracker } from './activity.js';
import type { callKind } from './call-log.js';

/** Reports a page's fetch and XHR calls, each until its answer has been read. */
export function trackCalls(tracker: Tracker, nameKind: typeof callKind): void {
  const [MAX_CALLS, MAX_REPLIES, MAX_REPLY_LENGTH, MAX_ADDRESS_LENGTH] = [1000, 100, 2_000_000, 2000];
  /** A call that is open for longer may be a long poll. Whether to go on waiting is decided outside the page. */
  const PATIENCE_MS = 2600;
  const { end, hear, later, wrap, plan } = tracker;
  const owners = new WeakMap<object, Job>();
  const requests = new WeakMap<XMLHttpRequest, [method: string, url: string]>();

  const findKind = (method: string, url: string): string =>
    nameKind(method, URL.parse(url, document.baseURI), location.href);
  const limit = (job: Job, isRepeat: boolean): number => {
    if (isRepeat) return tracker.followUntil(job, PATIENCE_MS);
    return plan.known.needed?.[job.kind] === undefined ? performance.now() + PATIENCE_MS : Number.POSITIVE_INFINITY;
  };
  const startCall = (kind: string, url: string, body: unknown) => {
    const { report } = tracker.page();
    const causes = [...(tracker.current()?.causes.keys() ?? [])];
    const [job, call] = [tracker.start('call', kind, 0), { kind, failed: false }];
    const sighting = tracker.sighting(job);
    const address = `${url} ${typeof body === 'string' ? body : ''}`.slice(0, MAX_ADDRESS_LENGTH);
    const until = limit(job, causes.includes(kind) && sighting.address === address);
    const timer = sighting.timer === '' ? '' : (causes.findLast((cause) => report.work[cause]?.type === 'timer') ?? '');
    Object.assign(sighting, { address, timer });
    if (report.calls.length < MAX_CALLS) report.calls.push(call);
    const finish = (failed: boolean, target?: EventTarget): void => {
      call.failed = failed;
      hear(job, target);
      end(job);
    };
    return { job, until, finish };
  };
  const noteReply = (text: unknown, job: Job | undefined): void => {
    const { report, number } = tracker.page();
    if (job && text) tracker.sighting(job).isRead = true;
    if (job && job.page !== number) report.interference = true;
    else if (typeof text === 'string' && text.length < MAX_REPLY_LENGTH && report.replies.length < MAX_REPLIES)
      report.replies.push(text);
  };

  /** Tells when something waits for its value. Until then a call can change nothing, and is not awaited. */
  class Answer<Value> extends Promise<Value> {
    #onWait: (() => void) | undefined;
    static of<Value>(promise: Promise<Value>, onWait: () => void): Answer<Value> {
      const answer = new Answer<Value>((resolve) => resolve(promise));
      answer.#onWait = onWait;
      return answer;
    }
    // biome-ignore lint/suspicious/noThenProperty: it is a promise
    override then<Next = Value, Caught = never>(
      onValue?: ((value: Value) => Next | PromiseLike<Next>) | null,
      onError?: ((error: unknown) => Caught | PromiseLike<Caught>) | null,
    ): Promise<Next | Caught> {
      const next = super.then(onValue, onError);
      if (onValue) this.#onWait?.();
      else if (next instanceof Answer) next.#onWait = this.#onWait;
      return next;
    }
  }

  wrap<Window, [RequestInfo | URL, RequestInit?], Promise<Response>>(window, 'fetch', (send, args) => {
    const [input, init] = args;
    const { method, url } = input instanceof Request ? input : { method: 'GET', url: `${input}` };
    const kind = findKind(init?.method ?? method, url);
    const waitMs = tracker.postponement(kind);
    if (waitMs > 0) return new Promise((resolve) => later(() => resolve(send(...args)), waitMs));
    const { job, until, finish } = startCall(kind, url, init?.body);
    const sending = async (): Promise<Response> => {
      try {
        const response = await send(...args);
        owners.set(response, job);
        finish(response.status >= 400);
        return response;
      } catch (error) {
        finish((error as Error | undefined)?.name !== 'AbortError');
        throw error;
      }
    };
    return Answer.of(sending(), () => (job.until = until));
  });
  for (const name of ['text', 'arrayBuffer', 'blob', 'bytes']) {
    wrap<Response, [], Promise<unknown>>(Response.prototype, name, async (read, _, response) => {
      const call = owners.get(response);
      const job = tracker.start(call ? 'call' : 'task', call?.kind ?? 'body', PATIENCE_MS);
      if (call) Object.assign(job, { causes: call.causes, until: limit(job, false) });
      try {
        const body = await read();
        noteReply(body, call);
        return body;
      } finally {
        // An answer and its body count as one.
        if (call) tracker.sighting(job).times--;
        hear(job);
        end(job);
      }
    });
  }
  wrap<Response, [], unknown>(Response.prototype, 'json', (_, __, response) => response.text().then(JSON.parse));
  wrap<Response, [], Response>(Response.prototype, 'clone', (clone, _, response) => {
    const [copy, job] = [clone(), owners.get(response)];
    if (job) owners.set(copy, job);
    return copy;
  });

  wrap<XMLHttpRequest, [string, string, boolean?], void>(XMLHttpRequest.prototype, 'open', (open, args, call) => {
    if (args[2] === false) requests.delete(call);
    else requests.set(call, [`${args[0]}`, `${args[1]}`]);
    open(...args);
  });
  wrap<XMLHttpRequest, [unknown?], void>(XMLHttpRequest.prototype, 'send', (send, args, call) => {
    const request = requests.get(call);
    const kind = request && findKind(...request);
    const waitMs = kind ? tracker.postponement(kind) : 0;
    if (waitMs > 0) return void later(() => call.readyState === call.OPENED && send(...args), waitMs);
    send(...args);
    if (!request || !kind) return;
    const { job, until, finish } = startCall(kind, request[1], args[0]);
    job.until = until;
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    const onDone = (): void => {
      if (call.readyState !== call.DONE) return;
      listening.abort();
      noteReply(call.responseType === 'json' ? JSON.stringify(call.response) : call.response, job);
      finish(call.status >= 400, call);
    };
    call.addEventListener('readystatechange', onDone, options);
    // Only the event after that tells a network error from an abort.
    const [noted] = tracker.page().report.calls.slice(-1);
    for (const type of ['error', 'timeout'])
      call.addEventListener(type, () => Object.assign(noted ?? {}, { failed: true }), { once: true });
  });
}
