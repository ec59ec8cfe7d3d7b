import type { Step } from '../trip.js';
export const robots: Step = (request, next) => next(request);
