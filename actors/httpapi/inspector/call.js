// A tool call, with its result.
import { button } from "./actions.js";
import { download } from "./api.js";
import { badge, h } from "./dom.js";
import { readable } from "./fields.js";
import { blobPath, drawFiles } from "./files.js";
import { bytes, percent } from "./format.js";
import { linkTo } from "./ids.js";
import { clipped, preformatted } from "./text.js";

export const isTrusted = ({ trust }) =>
  !trust || (["system", "user", "workspaceTrusted", "toolTrusted"].includes(trust.trust) && !trust.instructionsAreData);

export const trustBadge = (row) => !isTrusted(row) && badge("untrusted", "warn");

// callFacts is what may change about a call of a reply.
export function callFacts(session, reply, call, result) {
  const { denied, argumentsJson = call.argumentsJson } = (result ? session.interventionOn(result) : session.decisionOn(call)) ?? {};
  const edited = argumentsJson === call.argumentsJson ? undefined : argumentsJson;
  if (denied) return { state: ["denied", "warn"] };
  if (result) return { edited, state: result.isError ? ["error", "bad"] : ["done", "good"] };
  return { edited, state: openState(session, reply, call), child: session.children.get(call.id), report: reportOf(session.progress.get(call.id)) };
}

function openState({ status: { value: status }, rows, children }, reply, call) {
  if (status?.approvals?.some((waiting) => waiting.id === call.id)) return ["needs approval", "warn"];
  if (status?.waiting?.some((waiting) => waiting.id === call.id)) return ["awaits a result", "warn"];
  const isCurrent = status?.command && rows.findLast((row) => row.$kind !== "tool") === reply;
  return isCurrent ? [children.has(call.id) ? "delegated" : "running", "busy"] : ["no result", "plain"];
}

const reportOf = (event) => event && [event.progress?.total && percent(event.progress.done / event.progress.total), event.text].filter(Boolean).join(" ");

export function drawCall({ session, disclosures }, call, result, { state, edited, child, report }) {
  const summary = [
    h("code.name", {}, call.name), h("code.preview", {}, report || (edited ?? call.argumentsJson).slice(0, 200)),
    edited && badge("edited", "warn"), result && trustBadge(result), result?.dropped && badge("dropped"), badge(...state),
  ];
  return disclosures.make("call", call.id, summary, () => [
    edited && [h("h3", {}, "Arguments, as edited on approval"), readable(edited)],
    h("h3", {}, edited ? "What the model asked for, which was not run" : "Arguments"), readable(call.argumentsJson),
    result ? [h("h3", {}, "Result"), drawResult(session, result), drawFiles(session, result)] : child && linkToChild(child),
  ]);
}

const linkToChild = (id) => h("a", { href: linkTo(id) }, `Open ${id}`);

export function drawResult(session, { summary, note, output, processId }) {
  return [
    clipped(summary, preformatted), note && h("p.quiet", {}, note),
    output?.retrievable && button(`Download the whole output (${bytes(output.sizeBytes)})`, () => download(blobPath(session, output.id), "output.txt"), ".link"),
    processId && linkToChild(processId),
  ];
}
