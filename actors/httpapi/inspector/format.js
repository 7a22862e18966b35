// Numbers, times and states, in words.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
export const count = (n) => compact.format(n);
export const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);

// A cost is in the currency of the model's prices, which the server does not name.
export const money = (cost) => cost.toLocaleString("en", cost < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 });

export function bytes(n = 0) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${+(n / 1000 ** unit).toFixed(1)} ${["B", "kB", "MB", "GB"][unit]}`;
}

export function when(text) {
  const time = new Date(text);
  if (isNaN(time)) return text;
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString([], today ? { timeStyle: "short" } : { dateStyle: "medium", timeStyle: "short" });
}

const states = {
  idle: ["idle", "plain"], running: ["running", "busy"], awaiting_approval: ["needs approval", "warn"],
  awaiting_result: ["awaits a result", "warn"], held: ["held", "warn"], unreadable: ["unreadable", "bad"],
};

// describeState returns a session's state in words, and how it looks.
export const describeState = (state) => states[state] ?? [state, "plain"];
