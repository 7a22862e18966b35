// Sidebar fills the panels beside the transcript. A panel whose read has failed says so.
import { button } from "./actions.js";
import { $, Memo, badge, fill, h, identity } from "./dom.js";
import { readable } from "./fields.js";
import { count, describeState, money, percent, plural, when } from "./format.js";
import { linkTo } from "./ids.js";
import { branches, context, note, usage } from "./panels.js";
import { showRequest } from "./request.js";
import { Disclosures, clipped, preformatted } from "./text.js";

const shownMisses = 20;

export class Sidebar {
  #memo = new Memo();
  #disclosures = new Disclosures();

  constructor(session, reveal) {
    Object.assign(this, { session, reveal });
  }

  render() {
    const { session, reveal } = this, { status, survey, tree, steps, prompt, subagents, rows } = session;
    const { model, stateValue, subagents: working } = status.value ?? {};
    $("model").textContent = model ? `${model.provider}/${model.model}` : "";
    this.#panel("context", survey, [survey.value].map(identity), () => context(session, reveal));
    this.#panel("usage", status, [status.value?.usage, rows.findLast((row) => row.usage)?.id], () => usage(session, reveal));
    this.#panel("cache", steps, identity(steps.value), () => this.#cache());
    this.#panel("prompt", prompt, prompt.value, () => this.#prompt());
    this.#panel("state-value", status, stateValue, () => stateValue && readable(JSON.stringify(stateValue)));
    this.#panel("subagents", subagents, [subagents.value, working], () => this.#subagents());
    this.#panel("branches", tree, identity(tree.value), () => branches(session, reveal));
    $("state-value").parentElement.hidden = !stateValue;
    $("subagents").parentElement.hidden = !$("subagents").firstChild;
  }

  #panel(id, reading, facts, draw) {
    const { value, error } = reading, isAwaited = !value && (this.session.status.value || !this.session.isLoaded);
    const failure = error && this.#memo.get(`${id} failure`, error.message, () =>
      h("p.bad", {}, `This could not be read: ${error.message} `, button("Try again", reading.refresh, ".link")));
    fill($(id), failure, isAwaited ? !error && id !== "subagents" && note("Reading…") : this.#memo.get(id, [facts, Boolean(value)], draw));
  }

  #cache() {
    const steps = this.session.steps.value?.steps ?? [];
    if (!steps.length) return note("No request has been made yet.");
    const misses = steps.slice(1).filter((step) => !step.extends);
    const line = (step) => h("li", {},
      button(`Step ${steps.indexOf(step) + 1}`, () => showRequest(this.session, step.row, step), ".link"),
      h("span.quiet", {}, ` ${when(step.time)}`, step.usage?.input && ` · ${percent(step.usage.cacheRead / step.usage.input)} of ${count(step.usage.input)} cached`),
      h("p", {}, step.change));
    return [
      note(misses.length ? `${misses.length} of ${plural(steps.length, "request")} broke it.` : "No request has changed what was sent before it."),
      h("ul.steps", {}, misses.slice(-shownMisses).reverse().map(line)),
    ];
  }

  #prompt() {
    const { system, tools, whyAbsent } = this.session.prompt.value ?? {};
    const entry = (key, name, text = "", more = () => null) =>
      this.#disclosures.make("entry-of-prompt", key, [name, h("span.preview", {}, text.slice(0, 100))], () => [clipped(text, preformatted), more()]);
    return [
      system ? entry("", "System prompt", system) : note(whyAbsent ? `None to show: ${whyAbsent}.` : "No system prompt."),
      (tools ?? []).map(({ name, description, inputSchema }) =>
        entry(name, h("code.name", {}, name), description, () => preformatted(JSON.stringify(inputSchema, null, 2)))),
    ];
  }

  #subagents() {
    const { sessions = [], next } = this.session.subagents.value ?? {};
    return [
      sessions.map(({ id, title, state, usage: spent }) => h("p.subagent", {},
        h("a.label", { href: linkTo(id), title: id }, title || id), spent?.cost && h("span.quiet", {}, money(spent.cost)), badge(...describeState(state)))),
      next && note("There are older ones too."),
    ];
  }
}
