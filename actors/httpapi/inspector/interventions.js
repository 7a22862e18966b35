// Interventions knows which inputs steered a turn, and which calls were denied or edited.
import { isLasting, json, sessionPath } from "./api.js";

const maxForks = 8;

// readInterventions returns them by row. Those of the rows that a fork inherited are in its source, while that exists.
export async function readInterventions(status, signal, depth = 0) {
  const { rows } = await json(`${sessionPath(status.session)}/interventions`, { signal });
  let inherited = [];
  try {
    if (status.forkOf && depth < maxForks) inherited = await readInterventions(await json(sessionPath(status.forkOf), { signal }), signal, depth + 1);
  } catch (error) {
    if (!isLasting(error)) throw error;
  }
  return new Map([...inherited, ...rows.map((found) => [found.row, found])]);
}

// LiveInterventions finds in the events those that come after a read.
export class LiveInterventions {
  byRow = new Map();
  byCall = new Map();
  #isSteering = false;

  // A call that was allowed as it stood is noted with the model's own arguments.
  apply({ kind, call, error, message }) {
    if (kind === "decided") this.byCall.set(call.id, error ? { denied: true } : { argumentsJson: call.argumentsJson });
    if (kind === "message" && this.#isSteering) this.byRow.set(message.id, { steered: true });
    if (this.byCall.has(message?.toolCallId)) this.byRow.set(message.id, this.byCall.get(message.toolCallId));
    this.#isSteering = kind === "steered";
  }
}
