// View shows one session. It joins the parts of the page, and draws the heading.
import { holdBack, once } from "./actions.js";
import { Commands } from "./commands.js";
import { Composer } from "./composer.js";
import { $, Memo, fill, h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { hasKeyboard, keepingFocus } from "./focus.js";
import { describeState } from "./format.js";
import { linkTo } from "./ids.js";
import { Live } from "./live.js";
import { Notes } from "./notes.js";
import { Scroller } from "./scroller.js";
import { Session } from "./session.js";
import { Sidebar } from "./sidebar.js";
import { eachFrame } from "./timing.js";
import { Transcript } from "./transcript.js";
import { Waits } from "./waits.js";

export class View {
  #memo = new Memo();
  #parts;
  #transcript;
  #listed; // what the list of sessions shows of this one
  #turn; // the command whose turn the page shows, which is the one that Cancel ends

  // onChange is called when the list of sessions may be out of date.
  constructor(id, onChange) {
    const session = new Session(id, this), draft = draftOf(id), commands = new Commands(session, draft);
    Object.assign(this, { session, draft, onChange });
    this.render = eachFrame(() => keepingFocus(() => this.#draw()), session.signal);
    this.live = new Live($("live"), session.signal);
    this.#transcript = new Transcript(session, commands, new Scroller($("scroller"), session.signal), $("rows"));
    const reveal = (row) => {
      document.body.classList.remove("shows-panels");
      this.#transcript.reveal(row);
    };
    this.#parts = [
      this.#transcript, new Notes(session, draft, $("notes")), new Waits(session, draft, $("approvals")),
      new Composer(session, draft, this), new Sidebar(session, reveal),
    ];
    const handlers = {
      compact: () => commands.compact(),
      fork: () => commands.fork(session.rows.at(-1)?.id),
      export: () => commands.export(),
      delete: () => commands.delete(),
      cancel: () => this.#turn && session.post("cancel", { command: this.#turn }),
    };
    for (const [name, handler] of Object.entries(handlers)) $(name).onclick = once(handler);
    $("title").textContent = $("title").title = id;
    fill($("live"));
    this.#draw();
    $(hasKeyboard() ? "text" : "scroller").focus();
    session.follow();
  }

  close() {
    this.session.close();
  }

  toEnd() {
    if (!this.session.signal.aborted) this.#transcript.toEnd();
  }

  #draw() {
    const { session, draft } = this, status = session.status.value;
    const [state, look] = this.#state();
    const listed = JSON.stringify([state, status?.title, status?.labels]);
    if (listed !== this.#listed) this.onChange();
    this.#listed = listed;
    if ($("state").textContent !== state) Object.assign($("state"), { textContent: state, className: `badge ${look}` });
    $("polling").hidden = !session.isPolling;
    $("session-actions").hidden = !status;
    $("session").classList.toggle("of-subagent", Boolean(status?.parent));
    if (status && draft.isNew) {
      draft.isNew = false;
      draft.save();
    }

    // A click that was meant for one turn must not end the next.
    if (this.#turn && status?.command && status.command !== this.#turn) holdBack($("cancel"));
    this.#turn = status?.command;
    $("cancel").hidden = !this.#turn;

    fill($("about"), this.#about());
    $("about").hidden = !$("about").firstChild;
    for (const part of this.#parts) part.render();
  }

  #state() {
    const { status, trouble, isDeleted, isLoaded } = this.session;
    if (trouble || status.error) return ["offline", "bad"];
    if (isDeleted) return ["deleted", "bad"];
    if (status.value) return describeState(status.value.state);
    if (!isLoaded) return ["loading", "plain"];
    return this.draft.isNew ? ["new", "plain"] : ["not found", "warn"];
  }

  #about() {
    const { title, labels = {}, parent, forkOf } = this.session.status.value ?? {};
    const link = (words, id) => id && h("a", { href: linkTo(id) }, `${words} ${id}`);
    return this.#memo.get("about", [title, labels, parent, forkOf], () => [
      title && h("strong", {}, title),
      Object.entries(labels).map(([key, value]) => h("span.badge.plain", {}, `${key}: ${value}`)),
      link("subagent of", parent), link("fork of", forkOf),
    ]);
  }
}
