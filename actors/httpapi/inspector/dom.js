// Everything on the page is made by h, which can only make text of a string.

export const $ = (id) => document.getElementById(id);

// h("a.link", {href}, ...children) makes an element. Children that are not nodes or text are left out.
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat().filter((child) => child instanceof Node || (child && typeof child === "string"));

// fill leaves children that are already in place alone, so they keep their focus and selection.
export function fill(parent, ...children) {
  const wanted = present(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  const keep = new Set(wanted);
  for (const child of Array.from(parent.childNodes)) if (!keep.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

// Memo keeps an element for as long as what it shows stays the same.
export class Memo {
  #made = new Map();

  get(key, facts, make) {
    const stamp = JSON.stringify(facts);
    if (this.#made.get(key)?.stamp !== stamp) this.#made.set(key, { stamp, element: make() });
    return this.#made.get(key).element;
  }
}

export function sized(element, side, share) {
  element.style[side] = `${100 * share}%`;
  return element;
}

let toastTimer;

// guarded shows the failure of something that the user asked for.
export const guarded = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    Object.assign($("toast"), { textContent: error.message, hidden: false });
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => ($("toast").hidden = true), 8000);
  }
};

export const button = (label, action, classes = "", title = "") =>
  h(`button${classes}`, { type: "button", title, onclick: guarded(action) }, label);

// ask returns what was typed, true if there was nothing to type, or null if the user declined.
export function ask({ title, text = "", ok, value, type = "text" }) {
  const dialog = $("dialog"), input = $("dialog-input"), typed = value !== undefined;
  $("dialog-title").textContent = title;
  $("dialog-text").textContent = text;
  $("dialog-ok").textContent = ok;
  $("dialog-close").onclick = () => dialog.close();
  Object.assign(input, { type, value: value ?? "", hidden: !typed, disabled: !typed });
  dialog.returnValue = "";
  dialog.showModal();
  input.select();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue ? (typed ? input.value : true) : null), { once: true });
  });
}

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

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
export const count = (n) => compact.format(n);
export const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);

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
  awaiting_result: ["awaits a result", "warn"], unreadable: ["unreadable", "bad"],
};

// describeState returns a session's state in words, and how it looks.
export const describeState = (state) => states[state] ?? [state, "plain"];

export const linkTo = (session) => `#${new URLSearchParams({ session })}`;
