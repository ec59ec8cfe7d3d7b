import type { Step } from '../trip.js';
export const cookies: Step = (request, next) => next(request);
