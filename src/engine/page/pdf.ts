import { findBodyFile } from '../../fetch/body.js';
import { loadTurndown } from '../../html/content/markdown.js';
import { loadPdfReader } from '../../html/pdf/reader.js';
import { mayTake } from '../../spider/may-take.js';
import { pageDom } from '../../spider/page-dom.js';
import { mediaType, type Response } from '../../spider/response.js';

/** Many servers send a PDF as plain bytes or as a download, so it goes by how the body starts. */
export const isPdf = (response: Response): boolean =>
  mediaType(response) === 'application/pdf' ||
  (!mediaType(response).includes('html') && response.bytes().toString('latin1', 0, 5) === '%PDF-');

/** Whether a handler may ask for a PDF's markdown. A body on disk is not loaded to find out. */
export const mayReadPdf = (response: Response, handle: unknown): boolean =>
  (!!findBodyFile(response) || isPdf(response)) && mayTake(handle, ['markdown']);

/** `markdown()` can't wait, so the reader is loaded before the handler runs. The file is read only if it is called. */
export async function preparePdf(response: Response): Promise<() => string> {
  const read = await loadPdfReader();
  const { escape: escapeLine } = loadTurndown();
  let markdown: string | undefined;
  return () => {
    const bytes = response.bytes();
    markdown ??= pageDom(response).time.interrupt('markdown()', () =>
      read(bytes)
        .map((lines) => lines.map((line) => escapeLine(line)).join('\n'))
        .join('\n\n'),
    );
    return markdown;
  };
}
