// Commands has the actions on a session that take more than one request, or a question to the user.
import { toast } from "./actions.js";
import { download, request } from "./api.js";
import { isTrusted } from "./call.js";
import { ask } from "./dialog.js";
import { $ } from "./dom.js";
import { plural } from "./format.js";
import { askForSession, randomID } from "./ids.js";

const goOn = "Go on from where you stopped.";

export class Commands {
  #compaction = null;

  constructor(session, draft) {
    Object.assign(this, { session, draft });
  }

  // #idOf names a command after the state that it was given in, so the server does it once even if two tabs send it.
  #idOf(name) {
    return `${name} ${this.session.status.value.cursor}`;
  }

  async compact() {
    const { command, queue = [] } = this.session.status.value;
    if (command === this.#compaction || this.session.notice?.kind === "compacting" || queue.some((input) => input.compact)) {
      throw new Error("A compaction is already under way.");
    }
    this.#compaction = this.#idOf("compact");
    await this.session.post("compact", { id: this.#compaction });
  }

  #selectBefore(row, id) {
    const { rows } = this.session, at = rows.findIndex((other) => other.id === row.id);
    if (at < 0) throw new Error("That row is no longer on this branch.");
    return this.session.post("select", { id, row: rows[at - 1]?.id ?? "" });
  }

  // takeBack rewinds to before a message, and returns the message to the composer.
  async takeBack(row) {
    await this.#selectBefore(row);
    this.#compose(row);
    $("text").focus();
  }

  #compose(row) {
    const { draft } = this;
    if (!isTrusted(row)) return; // or it would be sent as the user's own words
    if (draft.text !== row.content) draft.text = [row.content, draft.text].filter(Boolean).join("\n\n");
    const missing = (row.attachments ?? []).filter(({ id }) => !draft.files.some((file) => file.attachment?.id === id));
    draft.files.push(...missing.map((attachment) => ({ name: attachment.filename || attachment.kind, size: attachment.sizeBytes, attachment })));
    draft.save();
  }

  // retryOf says how to try again the turn that ended at a row. What the turn has done is kept, so no tool runs twice.
  retryOf(row) {
    if (row.$kind === "user") return { title: "Send the message again, in its own place", run: () => this.#resend(row) };
    return { title: `Keep what was done, and send “${goOn}”`, run: () => this.session.post("messages", { id: this.#idOf("retry"), text: goOn }) };
  }

  async #resend(row) {
    const id = this.#idOf("retry"), { content: text, attachments, trust } = row;
    await this.#selectBefore(row, `${id} rewind`);
    try {
      await this.session.post("messages", { id, text, attachments, trust });
    } catch (error) {
      this.#compose(row);
      throw error;
    }
  }

  // fork is given the last row that the user sees, so that it takes no more than that.
  fork(at) {
    const { session } = this, id = randomID(24);
    const text = at === session.rows.at(-1)?.id ? "The new session takes every row of this branch." : "The new session takes the rows up to this one.";
    return askForSession({ title: `Fork ${session.id} as`, text, ok: "Fork", value: `${session.id}-${randomID(4)}` }, (to) => session.post("fork", { id, to, at }));
  }

  async export() {
    const { id, tree } = this.session, others = tree.value?.rows.filter((row) => !row.selected).length;
    await download(this.session.path("/transcript"), `${id}.jsonl`);
    toast(`The file holds the selected branch alone, without ${others ? `the ${plural(others, "row")} of other branches, or ` : ""}the bytes of attachments.`, "plain");
  }

  delete() {
    const submit = async () => {
      await request(this.session.path("?force=true"), { method: "DELETE" });
      if (!this.session.signal.aborted) location.hash = "";
    };
    const text = "Its work stops, and its log, timers and files are removed for good. Its forks stay.";
    return ask({ title: `Delete ${this.session.id}?`, text, ok: "Delete", classes: ".destroys", submit });
  }
}
