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

const present = (children) => children.flat(Infinity).filter((child) => child instanceof Node || (child && typeof child === "string"));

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

export const badge = (text, look = "plain", title = "") => h(`span.badge.${look}`, { title }, text);

const identities = new WeakMap();
let lastIdentity = 0;

// identity stands for an object among a Memo's facts, where it is too large to compare.
export function identity(object) {
  if (!object) return 0;
  if (!identities.has(object)) identities.set(object, ++lastIdentity);
  return identities.get(object);
}
