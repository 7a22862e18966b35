// Waits draws a card for each call that waits for a person.
import { action, holdBack } from "./actions.js";
import { Memo, fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { isJSON, readable } from "./fields.js";
import { when } from "./format.js";

export class Waits {
  #memo = new Memo();
  #shown = [];

  constructor(session, draft, element) {
    Object.assign(this, { session, draft, element });
  }

  render() {
    const status = this.session.status.value, { approvals = [], waiting = [] } = status ?? {};
    const cards = [
      ...approvals.filter((call) => !this.session.decisionOn(call)).map((call) => this.#memo.get(`approval ${call.id}`, call, () => this.#approval(call))),
      ...waiting.map((call) => this.#memo.get(`result ${call.id}`, call, () => this.#result(call))),
    ];
    // A click that was on its way to one card must not land on another, whoever has moved them.
    const hasMoved = this.#shown.length > 0 && (cards.length !== this.#shown.length || cards.some((card, i) => card !== this.#shown[i]));
    if (hasMoved && cards.length > 0) holdBack(this.element);
    this.#shown = cards;
    fill(this.element, cards);
    if (status) this.#forgetAnswersBut([...approvals, ...waiting]);
  }

  #forgetAnswersBut(calls) {
    const over = Object.keys(this.draft.answers).filter((key) => !calls.some((call) => keyOf(call) === key));
    for (const key of over) delete this.draft.answers[key];
    if (over.length > 0) this.draft.save();
  }

  #answer(call) {
    return this.draft.answers[keyOf(call)] ?? {};
  }

  #note(call, change) {
    this.draft.answers[keyOf(call)] = { ...this.#answer(call), ...change };
    this.draft.save();
  }

  #input(selector, call, name, placeholder) {
    const oninput = ({ target }) => this.#note(call, { [name]: target.value });
    return h(selector, { value: this.#answer(call)[name] ?? "", placeholder, ariaLabel: placeholder, oninput });
  }

  #card(call, words, outcome, { controls, warning, body }, buttons) {
    const deadline = this.session.status.value.deadlines?.[call.id];
    const sentence = h("p", { title: call.id }, h("code.name", {}, call.name), words, deadline && ` Without an answer it ${outcome} at ${when(deadline)}.`);
    return h("section.approval", { tabIndex: -1, ariaLabel: call.name + words }, h("header", {}, sentence, controls), warning, body, h("div.buttons", {}, buttons));
  }

  #approval(call) {
    const decide = (decision) => this.session.post("approve", { callId: call.id, ...decision });
    const current = () => this.#answer(call).argumentsJson ?? call.argumentsJson;
    const allow = () => {
      if (current() === call.argumentsJson) return decide({ allow: true });
      if (!isJSON(current())) throw new Error("The edited arguments are not valid JSON.");
      return decide({ allow: true, argumentsJson: current() });
    };
    const parts = editor(call.argumentsJson, current(), (argumentsJson) => this.#note(call, { argumentsJson }));
    return this.#card(call, " needs your approval. You may edit its arguments.", "is denied", parts, [
      this.#input("input.reason", call, "reason", "Reason, if you deny it"),
      action("Deny", () => decide({ allow: false, reason: this.#answer(call).reason }), ".danger.deny", `Deny ${call.name}`),
      action("Allow", allow, ".primary.allow", `Allow ${call.name}`),
    ]);
  }

  #result(call) {
    const resolve = (isError) => this.session.post("resolve", { callId: call.id, result: this.#answer(call).result ?? "", isError });
    const body = h("div.editor", {}, readable(call.argumentsJson));
    return this.#card(call, ` awaits a result from outside, for the call ${call.id}.`, "fails", { body }, [
      this.#input("textarea.result", call, "result", "Result"),
      action("Give as an error", () => resolve(true), ".danger"),
      action("Give result", () => resolve(false), ".primary.resolve"),
    ]);
  }
}

// A call's id is the provider's text, and so is no key by itself.
const keyOf = (call) => `call ${call.id}`;
