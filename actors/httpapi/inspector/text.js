// Text of any length. What would take the browser long to lay out is shown on request.
import { button } from "./actions.js";
import { h } from "./dom.js";
import { plural } from "./format.js";

export const longText = 300_000;

export const plain = (text) => h("div.text", {}, text);
export const preformatted = (text) => h("pre", { tabIndex: 0 }, text);

// clipped draws a text a part at a time.
export function clipped(text, draw = plain) {
  if (!text) return null;
  if (text.length <= longText) return draw(text);
  const end = text.slice(0, longText).isWellFormed() ? longText : longText - 1;
  const more = button(`Show more (${plural(text.length - end, "character")} left)`, () => more.replaceWith(clipped(text.slice(end), draw)), ".link");
  return h("div", {}, draw(text.slice(0, end)), more);
}

// Disclosures makes details elements that draw their content when they are opened, and stay open when they are drawn again.
export class Disclosures {
  #open = new Set();

  isOpen(kind, id) {
    return this.#open.has(`${kind} ${id}`);
  }

  make(kind, id, summary, content) {
    const key = `${kind} ${id}`, head = h("summary", {}, summary);
    const element = h(`details.${kind}`, { open: this.#open.has(key) }, head);
    const drawContent = () => element.open && element.lastChild === head && element.append(h("div.content", {}, content()));
    head.dataset.focus = key;
    drawContent();
    element.ontoggle = () => {
      this.#open[element.open ? "add" : "delete"](key);
      drawContent();
    };
    return element;
  }
}
