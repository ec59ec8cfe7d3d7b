import { createHmac, timingSafeEqual } from 'node:crypto';
import { type Bundle, hashOf } from '../../spider/bundle.js';
import { InputError } from '../../util/errors.js';

const VARIABLE = 'CRAWL_CLUSTER_SECRET';

/** The part of a task's record that decides what its code does. */
interface Signed {
  id: number;
  bundle: string;
  params: object;
  overrides?: object;
  signature?: string;
}

function signedPart({ id, bundle, params, overrides }: Signed): string {
  return JSON.stringify([id, bundle, params, overrides]);
}

/** Undefined when no secret is set. */
export function signatureOf(record: Signed): string | undefined {
  const secret = process.env[VARIABLE];
  if (!secret) return undefined;
  return createHmac('sha256', secret).update(signedPart(record)).digest('hex');
}

/** Throws if the code was altered. If this process has a secret, also throws unless the record was signed with it. */
export function verify(record: Signed, bundle: Bundle): void {
  if (hashOf(bundle) !== record.bundle) {
    throw new InputError("the spider's code in Redis has been altered since it was submitted; submit it again");
  }
  verifySignature(record);
}

/** Signs a changed record. It verifies the old one first, so that it never signs somebody else's tampering. */
export function signChange<Record extends Signed>(old: Record, changed: Record): Record {
  verifySignature(old);
  if (signedPart(old) === signedPart(changed)) return changed;
  const signature = signatureOf(changed);
  if (old.signature && !signature) throw new InputError(`task ${old.id} is signed; set ${VARIABLE} to change it`);
  return { ...changed, signature };
}

function verifySignature(record: Signed): void {
  const expected = signatureOf(record);
  if (expected === undefined) return;
  if (typeof record.signature !== 'string') {
    throw new InputError(`the spider is unsigned; submit it again with the workers' ${VARIABLE} set`);
  }
  const given = Buffer.from(record.signature);
  if (given.length !== expected.length || !timingSafeEqual(given, Buffer.from(expected))) {
    throw new InputError(
      `the spider's signature does not match: it was altered, or submitted with another ${VARIABLE}; ` +
        "submit it again with the workers' secret",
    );
  }
}
