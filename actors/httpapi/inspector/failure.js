// How a turn that failed is shown: what happened, and what to do about it.
import { action } from "./actions.js";
import { h } from "./dom.js";

const advice = {
  auth: "The provider refused the server's API key. Give the server a valid one, then retry.",
  quota: "The account at the provider has no credit or quota left. Add some, or switch the session's model.",
  rate_limit: "The provider is limiting requests. Wait a little, then retry.",
  overloaded: "The provider is busy or at fault. Wait a little, then retry.",
  transport: "The provider could not be reached, or its answer broke off. Check the network and the model's address.",
  overflow: "The request does not fit the model. Compact the session, or rewind and send less.",
  invalid_request: "The provider refused the request. Check the model's name and settings.",
  refusal: "The model declined. Rewind, and ask in other words.",
  budget: "A limit on steps, tokens, cost or time was reached. If it is the session's own, renew or raise it first.",
  conflict: "Nothing was changed.",
  bad_answer: "The answer did not fit the schema that was asked for.",
  blocked: "One of the server's guards stopped it. Rewind, and ask in other words.",
  too_large: "Something was over a limit on size. Rewind, and send less.",
  unavailable: "Something that the server needs is not available. Wait a little, then retry.",
};

// retry is {title, run}, if the turn can be tried again.
export function drawFailure({ kind, message }, retry) {
  const again = retry && action("Retry", retry.run, ".retry.drives", retry.title);
  if (kind === "cancelled") return h("div.note.failure.plain", {}, h("p", {}, "The turn was cancelled."), again);
  return h("div.note.failure.bad", {},
    h("div", {}, h("p", {}, `The turn failed (${kind}): ${message}`), h("p.advice", {}, advice[kind] ?? "The server's log may say more.")), again);
}
