// Notes draws what follows the last row: troubles, and input that waits.
import { action, button, holdBack } from "./actions.js";
import { Memo, badge, fill, h } from "./dom.js";
import { drawFailure } from "./failure.js";
import { plural, when } from "./format.js";

function describeRetry({ attempt, error, waitMs = 0 }) {
  const seconds = (waitMs / 1000).toFixed(1);
  // Without an attempt, another call has met a rate limit, and this one has yet to start.
  if (!attempt) return `Waiting ${seconds} s for a rate limit: ${error?.message}.`;
  return `Attempt ${attempt} failed: ${error?.message}. Trying again after ${seconds} s.`;
}

export class Notes {
  #memo = new Memo();
  #pending = [];

  constructor(session, draft, element) {
    Object.assign(this, { session, draft, element });
  }

  render() {
    const { queue = [], timers = [] } = this.session.status.value ?? {};
    const pending = [
      ...queue.map((input) => this.#memo.get(`queued ${input.command}`, input, () => this.#queued(input))),
      ...timers.map((timer) => this.#memo.get(`timer ${timer.command}`, timer, () => this.#timer(timer))),
    ];
    // A click that was on its way to one Withdraw must not land on another.
    if (pending.length > 0 && this.#pending.some((element, i) => element !== pending[i])) holdBack(this.element);
    this.#pending = pending;
    fill(this.element, this.#absence(), this.#course(), pending, this.#troubles());
  }

  #note(look, text, ...more) {
    return this.#memo.get(text, look, () => h(`p.note.${look}`, {}, text, more));
  }

  #absence() {
    const { session, draft } = this;
    if (session.isDeleted) {
      const startAnew = () => {
        session.isDeleted = false;
        draft.isNew = true;
        draft.save();
      };
      return this.#note("bad", "This session was deleted. ", button("Start a new one with its id", startAnew, ".link"));
    }
    if (!session.isLoaded || session.rows.length > 0) return null;
    if (session.status.value || draft.isNew) return this.#note("empty", "Nothing here yet. Send the first message.");
    return this.#note("warn", "There is no session with this id. It may have been deleted. A message would start a new one.");
  }

  #course() {
    const { status, notice, rows } = this.session, { lastError, held, leftOut = [] } = status.value ?? {};
    const wording = notice && {
      retry: describeRetry(notice),
      compacting: "Summarising the older part of the context…",
      warning: `${notice.error?.message}. ${notice.text ?? ""}`,
      interrupted: `The session is held up, and will go on: ${notice.error?.message}`,
    }[notice.kind];
    // A compaction that fails has no row to carry its error.
    const isUnshown = lastError && lastError.kind !== "cancelled" && rows.at(-1)?.turnError?.message !== lastError.message;
    return [
      notice && this.#note(notice.error ? "warn" : "plain", wording),
      isUnshown && this.#memo.get("failure", lastError, () => drawFailure(lastError)),
      held && this.#note("warn", `The session is held until it is given another agent or model: ${held.message}`),
      leftOut.slice(-5).map(({ kind, name, reason }) => this.#note("warn", `The ${kind} ${name} was left out of a request: ${reason}`)),
    ];
  }

  #troubles() {
    const { trouble, status, tree, interventions } = this.session;
    if (trouble) return this.#note("bad", trouble);
    const failed = ({ error }, consequence) => error && error.status !== 403 && this.#note("bad", `${consequence}: ${error.message}`);
    return [
      failed(status, "The status could not be read, so what waits may not be shown"),
      failed(tree, "The branches could not be read, so summarised rows may be shown as live"),
      failed(interventions, "The approvals could not be read, so denied and edited calls may not be marked"),
    ];
  }

  #pendingInput(classes, command, label, text) {
    const withdraw = action("Withdraw", () => this.session.post("cancel", { command }), ".link.withdraw");
    return h(`div.note.queued${classes}`, {}, h("header", {}, label, withdraw), text && h("p", {}, text));
  }

  #queued({ command, steer, compact, preview, attachments }) {
    const label = steer
      ? [badge("steering", "good"), "Joins the running turn at its next step"]
      : [badge("queued"), compact ? "A compaction waits for its turn" : "Waits for a turn of its own"];
    return this.#pendingInput(steer ? ".steering" : "", command, [label, attachments && `, with ${plural(attachments, "file")}`], preview);
  }

  #timer({ command, at, cron, zone, preview }) {
    const repeats = cron ? `, then on ${cron} (${zone ?? "UTC"})` : "";
    return this.#pendingInput(".timer", command, [badge("timer"), `At ${when(at)}${repeats}`], preview);
  }
}
