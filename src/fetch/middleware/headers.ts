import type { Step } from '../trip.js';
export const defaultHeaders: Step = (request, next) => next(request);
