/** A route may override these. */
export const cachingPerRequest = {};
