// Pager draws a part of a long list of items, and more of it on request.
import { button } from "./actions.js";
import { fill, h } from "./dom.js";
import { longText } from "./text.js";

const pageItems = 100;

const lengthOf = ({ row }) => (row.content ?? row.summary ?? "").length;

export class Pager {
  element = h("div");
  #items = [];
  #from = Infinity;
  #to = Infinity; // follows the end while it is Infinity
  #earlier = button("", () => this.#showEarlier(), ".earlier");
  #later = button("", () => this.#showLater(), ".earlier.later");

  constructor(drawItem, scroller) {
    Object.assign(this, { drawItem, scroller });
  }

  show(items) {
    this.#items = items;
    if (this.#to >= items.length) this.#to = Infinity;
    const to = Math.min(this.#to, items.length);
    if (this.#from >= to) this.#from = this.#reach(to, -1);
    this.#earlier.textContent = `Show earlier (${this.#from})`;
    this.#later.textContent = `Show later (${items.length - to})`;
    fill(this.element, this.#from > 0 && this.#earlier, items.slice(this.#from, to).map(this.drawItem), to < items.length && this.#later);
  }

  // toEnd makes the next show draw only the last page.
  toEnd() {
    this.#from = this.#to = Infinity;
  }

  get isAtEnd() {
    return this.#to === Infinity;
  }

  // include draws an item, and returns its element.
  include(index) {
    if (index < this.#from || index >= this.#to) {
      this.#from = index;
      this.#to = this.#reach(index, 1);
    }
    this.show(this.#items);
    return this.drawItem(this.#items[index]);
  }

  // #reach returns the other edge of the page that starts at an edge, and goes in a direction.
  #reach(edge, direction) {
    for (let count = 0, length = 0; count < pageItems && length < longText; count++) {
      const item = this.#items[direction < 0 ? edge - 1 : edge];
      if (!item) break;
      length += lengthOf(item);
      edge += direction;
    }
    return edge;
  }

  #showEarlier() {
    const first = this.#earlier.nextElementSibling;
    this.scroller.keepInPlace(first, () => {
      this.#from = this.#reach(this.#from, -1);
      this.show(this.#items);
    });
    if (!this.#earlier.isConnected) first.focus({ preventScroll: true });
  }

  #showLater() {
    const last = this.#later.previousElementSibling;
    this.scroller.keepInPlace(last, () => {
      this.#to = this.#reach(this.#to, 1);
      this.show(this.#items);
    });
    last.focus({ preventScroll: true });
  }
}
