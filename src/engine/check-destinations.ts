import { checkSinks } from '../items/delivery/sinks.js';
import type { SinkContext } from '../items/sinks/built-in-sink.js';
import { isPlaceholder } from '../spider/secret.js';
import type { Spider } from '../spider/spider.js';
import { bucketOf } from '../store/bucket.js';
import { InputError, messageOf } from '../util/errors.js';

/**
 * Stops a crawl from starting when its items or files would have nowhere to go. A bucket whose keys only the workers
 * have is left for them to find out about.
 */
export async function checkDestinations({ settings }: Spider, context: SinkContext): Promise<void> {
  await checkSinks(settings.sinks, context);
  for (const setting of ['archive', 'files'] as const) {
    const location = settings[setting];
    if (typeof location !== 'object' || isPlaceholder(JSON.stringify(location))) continue;
    const { endpoint, accessKeyId = process.env.AWS_ACCESS_KEY_ID } = location.s3;
    if (!endpoint && !accessKeyId) continue;
    try {
      await bucketOf(location).check();
    } catch (error) {
      throw new InputError(`${setting}: ${messageOf(error)}`);
    }
  }
}
