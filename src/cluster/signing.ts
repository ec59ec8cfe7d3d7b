import { createHmac, timingSafeEqual } from 'node:crypto';
import { type Bundle, hashOf } from '../spider/bundle.js';
import { InputError } from '../spider/errors.js';

const VARIABLE = 'CRAWL_CLUSTER_SECRET';

/** The part of a task's record that decides what its code does. */
interface Signed {
  id: number;
  bundle: string;
  params: object;
  signature?: string;
}

/** Undefined when no secret is set. */
export function signatureOf({ id, bundle, params }: Signed): string | undefined {
  const secret = process.env[VARIABLE];
  if (!secret) return undefined;
  return createHmac('sha256', secret)
    .update(JSON.stringify([id, bundle, params]))
    .digest('hex');
}

/** Throws unless the code is what was submitted, by someone who knew this worker's secret, if it has one. */
export function verify(record: Signed, bundle: Bundle): void {
  if (hashOf(bundle) !== record.bundle) {
    throw new InputError("the spider's code in Redis has been altered since it was submitted; submit it again");
  }
  const expected = signatureOf(record);
  if (expected === undefined) return;
  if (typeof record.signature !== 'string') {
    throw new InputError(`the spider is unsigned; submit it again with the workers' ${VARIABLE} set`);
  }
  const given = Buffer.from(record.signature);
  if (given.length !== expected.length || !timingSafeEqual(given, Buffer.from(expected))) {
    throw new InputError(
      `the spider's signature does not match: it was altered, or submitted with another ${VARIABLE}`,
    );
  }
}
