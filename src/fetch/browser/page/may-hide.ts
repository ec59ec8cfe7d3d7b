import type { FetchContext } from '../../fetch-context.js';

/**
 * Half of a renderer's time goes on styling, laying out and painting a page whose DOM has already been read. So a
 * page is hidden in the moment that it is read, if its route's handler has so far never asked for `page`.
 */
export function mayHide({
  task,
  route: { handle, waitFor, settle, interact, capture, paginate, dismissBanners },
}: FetchContext): boolean {
  return (
    task.asksForPage.get(handle) === false &&
    (settle === undefined || (!settle && waitFor !== undefined)) &&
    !interact &&
    !capture &&
    !paginate &&
    !dismissBanners
  );
}
