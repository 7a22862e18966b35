// Pacing of work that is asked for more often than it should be done.

// coalesce runs one call at a time, with a pause after each, and one more if it was asked meanwhile.
export function coalesce(work, pause) {
  let running = false, again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
        await sleep(pause);
      }
    } finally {
      running = false;
    }
  };
}

// sleep ends early if the signal is aborted.
export const sleep = (ms, signal) => new Promise((resolve) => {
  setTimeout(resolve, ms);
  signal?.addEventListener("abort", resolve, { once: true });
});

// eachFrame runs work once in the next frame, however often it is asked for until then.
export function eachFrame(work, signal) {
  let isAsked = false;
  return () => {
    if (isAsked) return;
    isAsked = true;
    requestAnimationFrame(() => {
      isAsked = false;
      if (!signal.aborted) work();
    });
  };
}
