import type { SavedFile } from '../../spider/context.js';
import { createResponse, mediaType, type Response } from '../../spider/response.js';
import { InputError } from '../../util/errors.js';
import { check, fields, oneOf } from '../../util/validate.js';
import { bodySize, fileTooLarge, findBodyFile } from '../body.js';
import { takePicture } from '../browser/page/picture.js';
import type { ChainContext } from '../chain.js';
import { refuseUnconfirmed } from '../middleware/confirm-body.js';
import { defaultName, safeSegments } from './file-name.js';
import { bucketStore } from './file-store.js';
import { folderStore } from './into-folder.js';
import { storeAsOwn } from './own-name.js';
import type { Spool } from './spool.js';

const optionsSchema = fields({ as: oneOf(['png', 'pdf']).optional() });

/** A handler's `save`. */
export class Saver {
  readonly #pending = new Set<Promise<unknown>>();

  constructor(
    private readonly response: Response,
    private readonly context: ChainContext,
  ) {}

  /** `askForPage` throws if the page has to be loaded afresh for a picture. */
  save(name: string | undefined, options: unknown, askForPage: () => unknown): Promise<SavedFile> {
    const { spool, attempt } = this.context;
    if (!spool) throw new InputError("save() needs a folder; give the spider one, as in files: './downloads'");
    if (name !== undefined && typeof name !== 'string') throw new InputError("save takes a name, such as 'a.pdf'");
    const segments = safeSegments(name ?? '');
    // `names.map(save)` passes an index.
    const { as } = typeof options === 'number' ? {} : check(optionsSchema, options ?? {}, 'save');
    if (as && !segments.length) throw new InputError(`save: give the picture a name, such as 'page.${as}'`);
    const saving = this.#store(spool, segments, as ? this.#picture(as, askForPage) : this.#body());
    this.#pending.add(saving);
    saving
      .catch((error) => attempt.log.warn(`save() failed: ${error.message}`))
      .finally(() => this.#pending.delete(saving));
    return saving;
  }

  /** Waits for the calls that the handler did not await. */
  async finish(): Promise<void> {
    await Promise.all(this.#pending);
  }

  async #body(): Promise<Response> {
    refuseUnconfirmed(this.response);
    return this.response;
  }

  #picture(format: 'png' | 'pdf', askForPage: () => unknown): Promise<Response> {
    const { response, context } = this;
    const { route, attempt, task } = context;
    const tab = context.tabs.current;
    if (!askForPage() || !tab) throw new InputError(`save as ${format} needs a browser; set mode: 'browser'`);
    if (tab.navigation?.raw) throw new InputError(`save as ${format} needs a page, and this is none; remove "as"`);
    if (route.block.images && /<img\s/.test(response.text())) {
      const fix = 'set block: { images: false, fonts: false }';
      const warning = `route "${route.name}" blocks images, so its ${format} files lack them; ${fix}`;
      task.warnOnce.warn(attempt.log, `images ${route.name}`, warning);
    }
    return takePicture(tab, format, attempt.deadline).then((bytes) =>
      createResponse({ url: response.url, status: 200, headers: {} }, bytes),
    );
  }

  async #store(spool: Spool, segments: string[], content: Promise<Response>): Promise<SavedFile> {
    const response = await content;
    if (bodySize(response) > spool.maxFileBytes) throw fileTooLarge(spool.maxFileBytes);
    const file = findBodyFile(response) ?? (await spool.write([response.bytes()]));
    const typed = { ...file, contentType: mediaType(response) || undefined };
    const name = segments.join('/') || defaultName(response);
    // A name that the server chose says nothing of what the file is, so there the content is the owner.
    const owner = segments.length ? spool.assignOwner(name, file) : file.hash;
    const store = spool.bucket ? bucketStore(spool.bucket) : await folderStore(spool, segments.slice(0, -1));
    const { task, attempt } = this.context;
    const path = await storeAsOwn(typed, { name, owner, mayReplace: !attempt.isComparison }, store, task.kv);
    attempt.count('file_count');
    return { path, size: file.size, hash: file.hash };
  }
}
