/** `npm run test:full` and `npm run chaos` take the larger sizes, for which `npm test` has no time. */
export const FULL = import.meta.env.MODE === 'full';
