export const BODILESS: ReadonlySet<number> = new Set([204, 205, 304]);

export function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

export function isThrottling(status: number): boolean {
  return status === 429 || status === 503;
}
