// Live shows the reply in progress. It touches the page once a frame, however fast the deltas come.
import { h } from "./dom.js";
import { eachFrame } from "./timing.js";

// A browser lays a whole block out again when text is added to it, so blocks are ended at about this length.
const blockLength = 3000;

export class Live {
  #parts = new Map(); // by kind, or by call: {element, waiting}
  #isStale = true;

  constructor(element, signal) {
    this.element = element;
    this.render = eachFrame(() => this.#draw(), signal);
  }

  add({ kind, call, text = "" }) {
    const key = call ? `call ${call.id}` : kind;
    if (!this.#parts.has(key)) this.#parts.set(key, { element: h(`div.text.live-${kind}`, {}, h("div", {}, call && `${call.name} `)), waiting: "" });
    this.#parts.get(key).waiting += text;
    this.render();
  }

  // The text stays until the next frame, in which the stored row takes its place.
  clear() {
    this.#parts.clear();
    this.#isStale = true;
    this.render();
  }

  #draw() {
    if (this.#isStale) this.element.replaceChildren();
    this.#isStale = false;
    for (const part of this.#parts.values()) {
      if (!this.element.firstChild) this.element.append(h("article.row.assistant", {}, h("header", {}, h("strong.who", {}, "Assistant"))));
      if (!part.element.isConnected) this.element.firstChild.append(part.element);
      extend(part.element, part.waiting);
      part.waiting = "";
    }
  }
}

function extend(element, more) {
  if (!more) return;
  let text = element.lastChild.textContent + more;
  while (text.length > blockLength) {
    const end = blockEnd(text);
    element.lastChild.textContent = text.slice(0, end);
    element.append(h("div"));
    text = text.slice(end);
  }
  element.lastChild.textContent = text;
}

// blockEnd prefers the end of a line, and then that of a word.
function blockEnd(text) {
  const start = text.slice(0, blockLength);
  return start.lastIndexOf("\n") + 1 || start.lastIndexOf(" ") + 1 || blockLength - (start.isWellFormed() ? 0 : 1);
}
