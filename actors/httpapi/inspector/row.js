// One row of the transcript.
import { action, button } from "./actions.js";
import { isSummary } from "./arrange.js";
import { drawCall, drawResult, trustBadge } from "./call.js";
import { badge, h } from "./dom.js";
import { drawFailure } from "./failure.js";
import { drawFiles } from "./files.js";
import { count, money, percent, plural, when } from "./format.js";
import { link, markdown } from "./markdown.js";
import { showRequest } from "./request.js";
import { clipped, plain, preformatted } from "./text.js";

const names = { user: "User", assistant: "Assistant", system: "System", tool: "Tool", compact: "Summary", fold: "Subtask" };
const stops = { length: "cut short", refusal: "refusal", cancelled: "stopped" };

// drawRow is given all that may change about the row as facts, so that its element can be kept while they stay the same.
export function drawRow(transcript, item, facts) {
  const { row, results } = item, end = results.at(-1) ?? row;
  const retry = facts.canRetry && transcript.commands.retryOf(end);
  const failure = end.turnError && drawFailure(end.turnError, retry);
  if (item.isMark) {
    const show = button("Show the summary", () => transcript.reveal(row.id), ".link");
    return h("div.mark", { tabIndex: -1 }, h("p.quiet", {}, `${when(row.createdAt)} · The context was summarised here. `, show), failure);
  }
  const isMoved = row.$kind === "compact" && !facts.isSuperseded && !row.dropped; // its mark has the failure
  const classes = [row.$kind, row.dropped && "dropped", facts.isSuperseded && "superseded", facts.isSteering && "steering"].filter(Boolean);
  return h(`article.row.${classes.join(".")}`, { tabIndex: -1 },
    header(transcript, item, facts), cacheStory(facts.step), body(transcript, item, facts), drawFiles(transcript.session, row), !isMoved && failure);
}

function header(transcript, item, facts) {
  const { row } = item, { usage } = row;
  const figures = [
    when(row.createdAt), usage && `${count(usage.input)} in, ${count(usage.output)} out`,
    usage?.cacheRead && `${percent(usage.cacheRead / usage.input)} cached`, usage?.cost && `cost ${money(usage.cost)}`,
  ].filter(Boolean).join(" · ");
  return h("header", {},
    h("strong.who", { title: row.origin ? `${row.origin.provider}/${row.origin.model}` : "" }, names[row.$kind] ?? row.$kind),
    h("span.quiet.facts", { title: `${figures} · ${row.id}` }, figures),
    facts.isSteering && badge("steering", "good", "It joined a turn that was running"),
    facts.isSuperseded && badge("superseded", "plain", "A later summary has taken its place"),
    row.pinned && badge("pinned"), row.dropped && badge("dropped"), trustBadge(row), stops[row.stop] && badge(stops[row.stop], "warn"),
    h("span.actions", {}, actions(transcript, item, facts)));
}

function actions(transcript, { row, results }, { isLast, asSource, step }) {
  const { session, commands } = transcript, end = results.at(-1) ?? row, isReply = row.$kind === "assistant";
  const buttons = {
    source: isReply && row.content && button(asSource ? "Format" : "Source", () => transcript.toggleSource(row), ".link.source", "Switch between Markdown and the text as it was written"),
    request: (isReply || step) && button("Request", () => showRequest(session, row.id, step), ".link.request", "What the model was sent for this"),
    fork: action("Fork", () => commands.fork(end.id), ".link.fork.drives", "Start a new session from here"),
    rewind: row.$kind === "user"
      ? action("Rewind", () => commands.takeBack(row), ".link.rewind.drives", "Go back to before this message, to send it in other words; it stays as a branch")
      : !isLast && action("Rewind", () => session.post("select", { row: end.id }), ".link.rewind.drives", "Go on from here; what follows stays as a branch"),
    pin: action(row.pinned ? "Unpin" : "Pin", () => session.post("pin", { row: row.id, unpin: row.pinned }), ".link.pin.drives", "Keep this in the context through compactions"),
  };
  for (const [name, element] of Object.entries(buttons)) if (element) element.dataset.focus = `${name} ${row.id}`;
  return Object.values(buttons);
}

const cacheStory = (step) => step && !step.extends && !step.isFirst && h("p.cache", {}, `Prompt cache: ${step.change}`);

function body(transcript, { row, results }, facts) {
  const { session, disclosures } = transcript;
  if (row.$kind === "tool") return drawResult(session, row);
  if (isSummary(row)) {
    const label = `${plural(facts.rowsInside, "row")} ${row.$kind === "fold" ? `folded: ${row.subtaskId}` : "summarised"}`;
    return [clipped(row.summary), facts.rowsInside > 0 && disclosures.make("inside", row.id, label, () => transcript.inside(row))];
  }
  const { reasoningContent: reasoning, parts = [], toolCalls = [], citations = [] } = row;
  const preview = (text) => h("span.preview", {}, text.slice(0, 200));
  return [
    reasoning && disclosures.make("reasoning", row.id, ["Reasoning", preview(reasoning)], () => clipped(reasoning)),
    parts.filter((part) => part.kind === "provider_tool").map(({ tool, text = "" }, i) =>
      disclosures.make("call", `${row.id} ${i}`, [h("code.name", {}, tool), preview(text), badge("run by the provider")], () => clipped(text, preformatted))),
    clipped(row.content, row.$kind === "assistant" && !facts.asSource ? markdown : plain),
    citations.length > 0 && h("ol.sources", { ariaLabel: "Sources" }, sources(citations)),
    toolCalls.map((call, i) => drawCall(transcript, call, results.find((result) => result.toolCallId === call.id), facts.calls[i])),
  ];
}

function sources(citations) {
  const distinct = new Map(citations.map((source) => [source.url ?? source.title, source]));
  return [...distinct.values()].map(({ url = "", title, quote }) => h("li", {}, link(url, title || url || quote)));
}
