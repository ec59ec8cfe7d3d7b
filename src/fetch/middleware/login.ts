import type { Step } from '../trip.js';
export const chooseAccount: Step = (request, next) => next(request);
export const login: Step = (request, next) => next(request);
