import { z } from 'zod';
import type { Request } from '../request.js';
import { callback } from '../validate.js';

const choice = z.union([z.string(), z.array(z.string()).min(1), callback<(request: Request) => string | undefined>()]);

/** How a request reaches its site. A route may override these. */
export const networkPerRequest = {
  proxy: choice.optional(),
  userAgent: choice.optional(),
};

export const networkSettings = {
  verifyTls: z.boolean().default(true),
};
