import type { Step } from '../trip.js';
export const cache: Step = (request, next) => next(request);
