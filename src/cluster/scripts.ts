import { Scripts } from '../frontier/redis/scripts.js';

export type ScriptName = 'beat' | 'intake' | 'register' | 'retire' | 'touch' | 'withdraw' | 'workers';

export const scripts = new Scripts<ScriptName>(new URL('lua/', import.meta.url), 'cluster');
