import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { link, lstat, mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { SavedFile } from '../../spider/context.js';
import type { Request } from '../../spider/request.js';
import { createResponse, mediaType, type Response } from '../../spider/response.js';
import { FailRequest, InputError } from '../../util/errors.js';
import { check, fields, oneOf } from '../../util/validate.js';
import { fileOf, fileTooLarge, sizeOf } from '../body.js';
import { pictureOf } from '../browser/page/picture.js';
import { declaredSize, isPage } from '../browser/page/raw-body.js';
import type { FetchContext } from '../fetch-context.js';
import { defaultName, safeSegments, withSuffix } from './file-name.js';
import type { BodyFile, Spool } from './spool.js';

const optionsSchema = fields({ as: oneOf(['png', 'pdf']).optional() });

/** A handler's `save`. */
export class Saver {
  readonly #pending = new Set<Promise<unknown>>();
  #whole: Promise<Response> | undefined;

  constructor(
    private readonly request: Request,
    private readonly response: Response,
    private readonly context: FetchContext,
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

  /** Chromium does not tell whether a download of unknown size was cut short. Plain HTTP does, so it is fetched again. */
  async #confirmed(): Promise<Response> {
    const { request, response, context } = this;
    const isInDoubt = context.transport.renders && !isPage(response) && declaredSize(response) === undefined;
    if (!isInDoubt || request.method !== 'GET') return response;
    const again = await context.fetcher.fetchSubrequest(request, context);
    if (again.status === response.status && mediaType(again) === mediaType(response)) return again;
    throw new Error(
      `a browser can't tell whether this download is whole, and a second request got another answer (HTTP ${again.status}); set mode: 'static' on its route`,
    );
  }

  #body(): Promise<Response> {
    this.#whole ??= this.#confirmed();
    return this.#whole;
  }

  #picture(format: 'png' | 'pdf', askForPage: () => unknown): Promise<Response> {
    const { response, context } = this;
    const { tab, route, attempt, task } = context;
    if (!askForPage() || !tab) throw new InputError(`save as ${format} needs a browser; set mode: 'browser'`);
    if (tab.navigation?.raw) throw new InputError(`save as ${format} needs a page, and this is none; remove "as"`);
    if (route.block.images && !task.warnedOfImages.has(route.name) && /<img\s/.test(response.text())) {
      task.warnedOfImages.add(route.name);
      const fix = 'set block: { images: false, fonts: false }';
      attempt.log.warn(`route "${route.name}" blocks images, so its ${format} files lack them; ${fix}`);
    }
    return pictureOf(tab, format, attempt.deadline).then((bytes) =>
      createResponse({ url: response.url, status: 200, headers: {} }, bytes),
    );
  }

  async #store(spool: Spool, segments: string[], content: Promise<Response>): Promise<SavedFile> {
    const response = await content;
    if (sizeOf(response) > spool.maxFileBytes) throw fileTooLarge(spool.maxFileBytes);
    const file = fileOf(response) ?? (await spool.write([response.bytes()]));
    const path = segments.length
      ? await replace(file, spool, segments)
      : await add(file, spool.folder, defaultName(response));
    this.context.attempt.count('file_count');
    return { path, size: file.size, hash: file.hash };
  }
}

/** A name that the spider chose means the same file each time, so the newer content wins. */
async function replace(file: BodyFile, spool: Spool, segments: string[]): Promise<string> {
  let folder = spool.folder;
  for (const segment of segments.slice(0, -1)) {
    folder = join(folder, segment);
    await mkdir(folder).catch(unlessExists);
    // A symbolic link could lead anywhere.
    if (!(await lstat(folder)).isDirectory()) {
      throw new FailRequest(`can't save in ${folder}, which is a file or a link; choose another name`);
    }
  }
  const target = join(spool.folder, ...segments);
  await spool.temporary(async (path) => {
    await link(file.path, path);
    await rename(path, target);
  });
  return target;
}

/** A link is made only if its name is free, so workers that share the folder can't overwrite one another. */
async function add(file: BodyFile, folder: string, name: string): Promise<string> {
  for (const candidate of [name, withSuffix(name, file.hash.slice(0, 8)), withSuffix(name, file.hash)]) {
    const target = join(folder, candidate);
    const isNew = await link(file.path, target).then(() => true, unlessExists);
    if (isNew || (await holds(target, file))) return target;
  }
  throw new FailRequest(`other files hold the name ${name} and its variants; give save() a name`);
}

async function holds(path: string, file: BodyFile): Promise<boolean> {
  const found = await lstat(path);
  if (!found.isFile() || found.size !== file.size) return false;
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex') === file.hash;
}

function unlessExists(error: NodeJS.ErrnoException): false {
  if (error.code !== 'EEXIST') throw error;
  return false;
}
