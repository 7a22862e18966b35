// Transcript decides which of a session's rows are on the page, and draws a row again only when it has changed.
import { arrange, countRows, holds } from "./arrange.js";
import { callFacts } from "./call.js";
import { Memo, fill, identity } from "./dom.js";
import { Pager } from "./pager.js";
import { drawRow } from "./row.js";
import { Disclosures } from "./text.js";

export class Transcript {
  disclosures = new Disclosures();
  #memo = new Memo();
  #pagers = new Map(); // of what is inside a summary, by its id
  #insides = new Map(); // the items that those pagers show
  #asSource = new Set(); // the replies that are shown without formatting
  #pager;

  constructor(session, commands, scroller, element) {
    Object.assign(this, { session, commands, scroller });
    this.#pager = new Pager((item) => this.#draw(item), scroller);
    fill(element, this.#pager.element);
  }

  get #items() {
    const { rows, tree } = this.session;
    return this.#memo.get("items", [identity(rows), identity(tree.value)], () => arrange(rows, tree.value?.rows ?? []));
  }

  #stepOf(row) {
    const { value } = this.session.steps;
    return this.#memo.get("steps", identity(value), () => new Map(value?.steps.map((step, i) => [step.row, { ...step, isFirst: i === 0 }]))).get(row.id);
  }

  render() {
    // Rows that scroll out of sight are let go, so that the page does not grow with a long run.
    if (this.scroller.isFollowing && this.#pager.isAtEnd) this.#pager.toEnd();
    this.#pager.show(this.#items);
  }

  toEnd() {
    this.#pager.toEnd();
    this.render();
    this.scroller.toEnd();
  }

  reveal(id) {
    let items = this.#items, pager = this.#pager;
    for (let index; (index = items.findIndex((item) => holds(item, id))) >= 0; ) {
      const item = items[index];
      pager.show(items);
      const element = pager.include(index);
      if (!item.inside.some((other) => holds(other, id))) return this.scroller.reveal(element);
      const details = element.querySelector("details.inside");
      details.open = true;
      details.ontoggle(); // now, and not in a later task
      [items, pager] = [item.inside, this.#pagerInside(item.row)];
    }
  }

  toggleSource(row) {
    if (!this.#asSource.delete(row.id)) this.#asSource.add(row.id);
    this.session.changed();
  }

  #pagerInside(row) {
    if (!this.#pagers.has(row.id)) this.#pagers.set(row.id, new Pager((item) => this.#draw(item), this.scroller));
    return this.#pagers.get(row.id);
  }

  // inside returns the element with the rows that a summary stands for.
  inside(row) {
    const pager = this.#pagerInside(row);
    pager.show(this.#insides.get(row.id));
    return pager.element;
  }

  #draw(item) {
    const { row, results, inside } = item, { session } = this;
    const isLast = (results.at(-1) ?? row) === session.rows.at(-1);
    const facts = {
      isLast, canRetry: isLast && !session.status.value?.command,
      isOutside: item.isOutside, isSuperseded: item.isSuperseded, rowsInside: countRows(inside),
      isSteering: session.interventionOn(row)?.steered, asSource: this.#asSource.has(row.id), step: this.#stepOf(row),
      calls: (row.toolCalls ?? []).map((call) => callFacts(session, row, call, results.find((result) => result.toolCallId === call.id))),
    };
    if (inside.length > 0) {
      this.#insides.set(row.id, inside);
      if (this.disclosures.isOpen("inside", row.id)) this.inside(row);
    }
    return this.#memo.get(`${item.isMark ? "mark" : "row"} ${row.id}`, [facts, [row, ...results].map(identity)], () => drawRow(this, item, facts));
  }
}
