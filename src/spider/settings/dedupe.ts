import { z } from 'zod';

export const dedupeSettings = {
  dedupe: z.literal('exact').default('exact'),
};
