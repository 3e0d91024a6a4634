/** Starts `work` unless `signal` is aborted, and stops waiting for it as soon as it is. */
export async function unlessAborted<T>(
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
  onAbort?: () => void,
): Promise<T> {
  signal?.throwIfAborted();
  // A signal of its own, as Node warns of a leak when many calls listen to one.
  const own = AbortSignal.any(signal ? [signal] : []);
  let abort = () => {};
  try {
    return await new Promise<T>((resolve, reject) => {
      abort = () => {
        reject(own.reason);
        onAbort?.();
      };
      own.addEventListener("abort", abort);
      work().then(resolve, reject);
    });
  } finally {
    own.removeEventListener("abort", abort);
  }
}
