/** Settles as `work` does, or rejects when one of `signals` aborts. The work itself is not stopped. */
export function abortable<Result>(signals: readonly AbortSignal[], work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stopListening = (): void => {
      for (const signal of signals) signal.removeEventListener('abort', rejectIfAborted);
    };
    const rejectIfAborted = (): void => {
      const aborted = signals.find((signal) => signal.aborted);
      if (!aborted) return;
      stopListening();
      reject(aborted.reason);
    };
    for (const signal of signals) signal.addEventListener('abort', rejectIfAborted);
    rejectIfAborted();
    work.then(resolve, reject).finally(stopListening);
  });
}

/** Whether `work` succeeds within `ms`. */
export function succeedsWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    work
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(() => clearTimeout(timer));
  });
}
