// The keyboard's focus, when the element that had it is drawn again or goes away.
import { $ } from "./dom.js";

const isUsable = (element) => element?.isConnected && element.checkVisibility();

// keepingFocus makes a change to the page. If that takes the focused element, the focus goes to its successor.
export function keepingFocus(change) {
  const focused = document.activeElement, panel = focused.closest("aside section");
  change();
  if (focused === document.body || isUsable(focused)) {
    if (document.activeElement === document.body) focused.focus({ preventScroll: true }); // it was moved
    return;
  }
  const key = focused.dataset.focus;
  const twin = key && document.querySelector(`[data-focus="${CSS.escape(key)}"]`);
  // No successor is a button, nor a field with a draft, on which a second press of Enter would act.
  const successors = [twin, panel, $("approvals").firstElementChild, wantsText() && $("text"), $("composer"), $("scroller")];
  successors.find((element) => element && isUsable(element))?.focus({ preventScroll: true });
}

// On a touch screen the focus in a field would bring up the keyboard.
export const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;

const wantsText = () => hasKeyboard() && !$("text").value && !$("attached").firstChild;
