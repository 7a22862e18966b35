// Buttons. One that changes a session acts once for each time that it is meant to.
import { $, h } from "./dom.js";

// settleTime is longer than the gap in a double click, and shorter than it takes to read what has changed.
const settleTime = 500;
const samePlace = 24; // pixels: two taps of a finger do not land on one point

let toastTimer;

export function toast(text, look = "bad") {
  Object.assign($("toast"), { textContent: text, className: look, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 8000);
}

// guarded shows the failure of something that the user asked for.
export const guarded = (work) => async (event) => {
  try {
    await work(event);
  } catch (error) {
    toast(error.message);
  }
};

// button is for what changes nothing on the server.
export const button = (label, work, classes = "", title = "") =>
  h(`button${classes}`, { type: "button", title, onclick: guarded(work) }, label);

export const action = (label, work, classes = "", title = "") =>
  h(`button.acts${classes}`, { type: "button", title, onclick: once(work) }, label);

// once makes a click handler that holds back the button's group while the work runs, and until the page has settled.
export const once = (work) => guarded(async (event) => {
  const target = event.currentTarget;
  if (isRepeat(event) || target.closest("[aria-disabled=true]")) return;
  await holdBack(target.closest("[data-group]") ?? target, () => work(event));
});

const holds = new WeakMap();

// holdBack makes the actions in an element inert. It does not disable them, as they would lose the focus.
export async function holdBack(element, work) {
  const add = (change) => {
    holds.set(element, (holds.get(element) ?? 0) + change);
    element.ariaDisabled = holds.get(element) > 0 ? "true" : null;
  };
  add(1);
  try {
    await work?.();
  } finally {
    setTimeout(() => add(-1), settleTime);
  }
}

let lastClick = null;

// isRepeat knows the second half of a double click or tap, whatever has moved under the pointer since the first.
export function isRepeat(event) {
  if (event.detail === 0) return false; // no pointer made it
  const last = lastClick;
  lastClick = event;
  if (event.detail > 1) return true;
  return Boolean(last) && event.timeStamp - last.timeStamp < settleTime && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < samePlace;
}

addEventListener("input", () => (lastClick = null));

// A key that is held down would press whatever gets the focus next.
addEventListener("keydown", (event) => {
  if (!event.repeat || event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
