// The side panels that measure a session. Each returns its content.
import { action, button } from "./actions.js";
import { h, sized } from "./dom.js";
import { count, money, percent, plural } from "./format.js";

export const note = (text) => h("p.quiet", {}, text);
const kindNames = { prompt: "Prompt and tools", user: "Input", assistant: "Replies", tool: "Tool rounds", compact: "Summaries" };

export function context({ survey: { value: survey }, rows }, reveal) {
  if (!survey) return [note("Nothing has been sent yet.")];
  const calling = new Set(rows.filter((row) => row.toolCalls).map((row) => row.id));
  const kindOf = (span) => (calling.has(span.id) ? "tool" : { system: "prompt", fold: "compact" }[span.kind] ?? span.kind);
  const spans = survey.spans.map((span) => ({ ...span, kind: kindOf(span) }));
  const parts = [{ kind: "prompt", tokens: survey.promptTokens, preview: "System prompt and tool definitions" }, ...spans].filter((part) => part.tokens > 0);
  const totals = Object.keys(kindNames)
    .map((kind) => ({ kind, tokens: parts.reduce((sum, part) => sum + (part.kind === kind ? part.tokens : 0), 0) }))
    .filter((total) => total.tokens > 0);
  const whole = Math.max(survey.window, survey.tokens);
  const slice = (part, share, title) => sized(h(`span.tint.${part.kind}`, { title, onclick: () => reveal(part.id) }), "width", share);
  const line = (part, label) => h("li", {}, h(`span.swatch.tint.${part.kind}`), label, h("span.number", {}, count(part.tokens)));
  return [
    h("p.figure", {}, h("strong", {}, count(survey.tokens)), ` of ${count(survey.window)} tokens`, h("span.number", {}, percent(survey.tokens / survey.window))),
    h("div.bar", {}, totals.map((total) => slice(total, total.tokens / whole, kindNames[total.kind]))),
    h("ul.lines", {}, totals.map((total) => line(total, h("span.label", {}, kindNames[total.kind])))),
    h("h3", {}, "In order"),
    h("div.bar.strip", {}, merge(parts, survey.tokens / 150).map((part) => slice(part, part.tokens / survey.tokens, `${count(part.tokens)} tokens: ${part.preview}`))),
    h("h3", {}, "Largest"),
    h("ul.lines", {}, spans.toSorted((a, b) => b.tokens - a.tokens).slice(0, 3).map((span) => line(span, button(span.preview || span.id, () => reveal(span.id), ".link.label")))),
  ];
}

// merge joins neighbours that are too thin to see.
function merge(parts, least) {
  const merged = [];
  for (const part of parts) {
    const last = merged.at(-1);
    if (parts.length > 150 && last?.tokens < least && part.tokens < least) last.tokens += part.tokens;
    else merged.push({ ...part });
  }
  return merged;
}

export function usage({ status: { value: status }, rows }, reveal) {
  if (!status?.steps) return [note("No model has answered yet.")];
  const { input, output, cacheRead, cacheWrite, reasoning, cost } = status.usage;
  const tile = (value, label, title = "") => h("div.tile", { title }, h("strong", {}, value), h("span.quiet", {}, label));
  const steps = rows.filter((row) => row.usage?.input).slice(-40);
  const most = Math.max(...steps.map((row) => row.usage.input));
  const column = ({ id, usage }) => sized(
    h("span.column", { title: `${count(usage.input)} in, ${count(usage.cacheRead)} of them cached`, onclick: () => reveal(id) },
      sized(h("span.cached"), "height", usage.cacheRead / usage.input)), "height", usage.input / most);
  return [
    h("div.tiles", {},
      tile(count(input), "input", `${count(cacheWrite)} written to the cache`),
      tile(count(output), "output", `${count(reasoning)} of them reasoning`),
      tile(percent(input ? cacheRead / input : 0), "cache hits", `${count(cacheRead)} read from the cache`),
      cost ? tile(money(cost), "cost", `For ${plural(status.steps, "step")}, in the currency of the model's prices`) : tile("–", "cost", "The model has no prices, or is free")),
    steps.length > 1 && h("h3", {}, "Input by step", h("span.key", {}, h("span.swatch.cached"), "cached")),
    steps.length > 1 && h("div.columns", {}, steps.map(column)),
  ];
}

// runsOf cuts the tree wherever it branches or the selected branch ends.
function runsOf(tree) {
  const children = Map.groupBy(tree, (row) => row.parent ?? "");
  const runs = [], todo = [];
  const visit = (id, depth) => {
    const next = children.get(id) ?? [];
    todo.push(...next.map((row) => [row, depth + (next.length > 1 ? 1 : 0)]).reverse());
  };
  for (visit("", 0); todo.length; ) {
    const [first, depth] = todo.pop(), rows = [first];
    for (let next; (next = children.get(rows.at(-1).id))?.length === 1 && next[0].selected === first.selected; ) rows.push(next[0]);
    runs.push({ rows, depth, leaf: !children.has(rows.at(-1).id) });
    visit(rows.at(-1).id, depth);
  }
  return runs;
}

export function branches(session, reveal) {
  const tree = session.tree.value?.rows;
  if (!tree?.length) return [note("No rows yet.")];
  return runsOf(tree).map(({ rows, depth, leaf }) => {
    const [first] = rows, last = rows.at(-1);
    const label = first.preview || first.kind;
    const run = h(`div.run${first.selected ? ".selected" : ""}${depth && first.parent ? ".child" : ""}`, {},
      first.selected ? button(label, () => reveal(first.id), ".link.label") : h("div.label", {}, label),
      h("div.quiet", {}, plural(rows.length, "row"), leaf && !first.selected && [" · ", action("Switch to this branch", () => session.post("select", { row: last.id }), ".link.switch")]));
    run.style.marginLeft = `${18 * Math.min(depth, 8)}px`;
    return run;
  });
}
