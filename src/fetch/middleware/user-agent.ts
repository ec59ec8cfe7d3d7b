import type { Step } from '../trip.js';
export const chooseUserAgent: Step = (request, next) => next(request);
export const sendUserAgent: Step = (request, next) => next(request);
