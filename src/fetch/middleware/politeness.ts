import type { Step } from '../trip.js';
export const politeness: Step = (request, next) => next(request);
