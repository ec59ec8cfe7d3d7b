import type { Step } from '../trip.js';
export const conditional: Step = (request, next) => next(request);
