import { sizeOf } from '../body.js';
import type { FetchMiddleware } from '../fetch-context.js';

/** Counts what goes over the network, under Scrapy's names. */
export const stats: FetchMiddleware = async (request, next, { attempt }) => {
  attempt.count('downloader/request_count');
  attempt.count(`downloader/request_method_count/${request.method}`);
  try {
    const response = await next(request);
    attempt.count('downloader/response_count');
    attempt.count(`downloader/response_status_count/${response.status}`);
    attempt.count('downloader/response_bytes', sizeOf(response));
    return response;
  } catch (error) {
    attempt.count('downloader/exception_count');
    throw error;
  }
};
