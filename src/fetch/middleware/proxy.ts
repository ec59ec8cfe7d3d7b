import type { Step } from '../trip.js';
export const chooseProxy: Step = (request, next) => next(request);
export const watchProxy: Step = (request, next) => next(request);
