/** Wait, or throw as soon as `signal` aborts. */
export function sleep(ms, signal = new AbortController().signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    setTimeout(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    }, ms);
  });
}

/** Call `refresh` again and again while the page is looked at. It throws when `signal` aborts. */
export async function poll(ms, signal, refresh) {
  for (;;) {
    if (!document.hidden) await refresh();
    await sleep(ms, signal);
  }
}
