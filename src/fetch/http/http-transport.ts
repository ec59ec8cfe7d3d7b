import { pipeline, type Readable, type Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';
import { Agent } from 'undici';
import type { Request } from '../../spider/request.js';
import { createResponse, type Response } from '../../spider/response.js';
import { readBody } from '../body.js';
import type { Trip } from '../trip.js';

// As in a browser, a body that lacks its last flush is accepted. undici itself reports a connection that was cut.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS: Record<string, () => Transform> = {
  gzip: unzip,
  'x-gzip': unzip,
  deflate: unzip,
  br: () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH }),
};

/** Plain HTTP, one hop at a time. */
export class HttpTransport {
  // The trip's signal bounds the total time, so undici's timeouts for gaps are off.
  readonly #agent = new Agent({ headersTimeout: 0, bodyTimeout: 0, maxHeaderSize: 256 * 1024 });

  async fetch(request: Request, trip: Trip): Promise<Response> {
    const url = new URL(request.url);
    const reply = await this.#agent.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: request.method,
      headers: { 'accept-encoding': 'gzip, deflate, br', ...request.headers },
      body: request.body,
      signal: trip.signal,
    });
    const headers: Record<string, string> = {};
    for (const [name, value = ''] of Object.entries(reply.headers)) {
      headers[name] = typeof value === 'string' ? value : value.join(name === 'set-cookie' ? '\n' : ', ');
    }
    const body = await readBody(decoded(reply.body, headers['content-encoding']));
    return createResponse({ url: request.url, status: reply.statusCode, headers }, body);
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}

function decoded(body: Readable, encodings = ''): Readable {
  return encodings.split(',').reduceRight((stream, name) => {
    const decoder = DECODERS[name.trim().toLowerCase()];
    // An error destroys the decoder too, and so reaches its reader.
    return decoder ? pipeline(stream, decoder(), () => {}) : stream;
  }, body);
}
