import { fields } from '../validate.js';
import { count } from './values.js';

export const politenessSettings = {
  politeness: fields({ concurrency: count.min(1).default(8) }).prefault({}),
};

export const politenessRouteSettings = {};
