// Session keeps what is known of one session current, and tells its view what changed.
import { events, isLasting, json, lines, sessionPath } from "./api.js";
import { LiveInterventions, readInterventions } from "./interventions.js";
import { Reading } from "./reading.js";
import { claimStream, streamRight } from "./streams.js";
import { sleep } from "./timing.js";

export class Session {
  rows = []; // replaced, never changed, and so is each row
  children = new Map(); // subagent sessions, by call
  progress = new Map(); // the latest report, by call
  notice = null;
  trouble = ""; // why the page is not current
  isLoaded = false;
  isDeleted = false; // it existed while the page was open, and is gone
  isPolling = false;

  #closed = new AbortController();
  signal = this.#closed.signal;
  #live = new LiveInterventions();
  #parsed = new Map(); // rows by their line, so that one which is read again is not drawn again
  #known = new Set();
  #cursor = null; // null until the rows are read, and when they must be read again
  #stepsRead = null;

  // All but the status cost the server a pass over the log, so they are paced.
  status = new Reading(this, () => this.#readStatus(), 100); // its value is null while the session does not exist
  tree = new Reading(this, () => this.#get("/tree"), 500);
  survey = new Reading(this, () => this.#get("/survey"), 500);
  steps = new Reading(this, () => this.#get("/steps"), 1000);
  prompt = new Reading(this, () => this.#readPrompt(), 1000);
  subagents = new Reading(this, () => json(`v1/sessions?${new URLSearchParams({ parent: this.id, order: "recent" })}`, { signal: this.signal }), 1000);
  interventions = new Reading(this, () => readInterventions(this.status.value, this.signal), 500);

  // The view has render(), and live, which has add(event) and clear().
  constructor(id, view) {
    Object.assign(this, { id, view });
  }

  close() {
    this.#closed.abort();
  }

  changed() {
    this.view.render();
  }

  path(rest = "") {
    return sessionPath(this.id) + rest;
  }

  async post(route, body = {}) {
    claimStream();
    try {
      return await json(this.path(`/${route}`), { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
    } finally {
      this.status.refresh(); // after a refusal too, which may mean that the page is behind
    }
  }

  interventionOn(row) {
    return this.#live.byRow.get(row.id) ?? this.interventions.value?.get(row.id);
  }

  // decisionOn is for a call that has no result yet.
  decisionOn(call) {
    return this.#live.byCall.get(call.id);
  }

  #get(rest, read = json) {
    return read(this.path(rest), { signal: this.signal });
  }

  async #readStatus() {
    try {
      const status = await this.#get("");
      for (const call of status.edited ?? []) this.#live.byCall.set(call.id, { argumentsJson: call.argumentsJson });
      return status;
    } catch (error) {
      if (error.status !== 404) throw error;
      this.isDeleted ||= Boolean(this.status.value);
      return null;
    }
  }

  async #readPrompt() {
    try {
      return await this.#get("/prompt");
    } catch (error) {
      if (error.status !== 410) throw error;
      return { whyAbsent: error.message };
    }
  }

  async follow() {
    claimStream();
    while (!this.signal.aborted) {
      const right = streamRight(), signal = AbortSignal.any([this.signal, right.signal]);
      this.isPolling = !right.isEntitled;
      try {
        if (this.#cursor === null) await this.#load();
        await (right.isEntitled ? this.#stream(signal) : this.#poll(signal));
      } catch (error) {
        if (signal.aborted) continue;
        this.trouble = error.status ? error.message : "Reconnecting…";
        this.changed();
        if (isLasting(error) && error.status !== 404) return;
        await sleep(1000);
      }
    }
  }

  async #currentStatus() {
    await this.status.read();
    if (this.status.error) throw this.status.error;
    return this.status.value;
  }

  // The status comes first: its cursor is then no later than the rows, and #known drops the overlap.
  async #load() {
    const status = await this.#currentStatus();
    let found = [];
    if (status) {
      [found] = await Promise.all([this.#get("/transcript", lines), this.tree.read(), this.interventions.read()]);
      this.isDeleted = false;
      this.#stepsRead = null;
      this.#refresh();
    } else {
      for (const reading of [this.tree, this.survey, this.steps, this.prompt, this.subagents, this.interventions]) reading.forget();
      this.#live = new LiveInterventions();
    }
    this.#parsed = new Map(found.map((line) => [line, this.#parsed.get(line) ?? JSON.parse(line)]));
    this.rows = [...this.#parsed.values()];
    this.#known = new Set(this.rows.map((row) => row.id));
    this.#cursor = status?.cursor ?? "";
    this.notice = null;
    this.isLoaded = true;
    this.view.live.clear();
    this.changed();
  }

  async #poll(signal) {
    this.trouble = "";
    this.changed();
    await sleep(document.hidden ? 30_000 : 2000, signal);
    if (signal.aborted) return;
    const status = await this.#currentStatus();
    if ((status?.cursor ?? "") !== this.#cursor) this.#cursor = null;
  }

  async #stream(signal) {
    const opened = () => {
      this.trouble = "";
      this.changed();
    };
    for await (const event of events(this.path("/events"), this.#cursor, signal, opened)) {
      if (event.kind === "error" && event.error.kind !== "not_found") break;
      if (this.#outdatesRows(event)) {
        this.#cursor = null;
        return;
      }
      this.#cursor = event.cursor;
      this.#apply(event);
    }
    throw new Error("the stream ended");
  }

  // Only the transcript says what a summary covers, and which row a turn's failure belongs to.
  #outdatesRows({ kind, message, result }) {
    const isNewSummary = ["compact", "fold"].includes(message?.$kind) && !this.#known.has(message.id);
    return ["error", "resync", "changed"].includes(kind) || isNewSummary || Boolean(result?.error);
  }

  #apply(event) {
    this.#live.apply(event);
    switch (event.kind) {
      case "text":
      case "reasoning":
      case "arguments":
        if (!this.#known.has(event.row)) this.view.live.add(event);
        if (this.notice) this.changed();
        this.notice = null;
        return;
      case "discard":
        this.view.live.clear();
        return;
      case "progress":
        this.progress.set(event.call.id, event);
        this.changed();
        return;
      case "message":
        this.#addRow(event.message);
        break;
      case "tool_started":
        if (event.child) this.children.set(event.call.id, event.child);
        break;
      case "turn_ended":
      case "resumed":
        this.notice = null;
        break;
      case "retry":
      case "warning":
      case "compacting":
      case "interrupted":
        this.notice = event;
    }
    this.isDeleted = false;
    this.changed();
    this.status.refresh();
    this.#refresh();
  }

  #addRow(row) {
    if (this.#known.has(row.id)) return;
    if (row.$kind === "assistant") this.view.live.clear();
    this.#known.add(row.id);
    this.rows = [...this.rows, row];
  }

  #refresh() {
    for (const reading of [this.tree, this.survey, this.subagents]) reading.refresh();
    const lastStep = this.rows.findLast((row) => row.$kind === "assistant")?.id ?? "";
    if (lastStep === this.#stepsRead) return;
    this.#stepsRead = lastStep;
    this.steps.refresh();
    this.prompt.refresh();
  }
}
