// Composer shows a session's draft, and sends it.
import { button, guarded, isRepeat } from "./actions.js";
import { $, Memo, fill, h, identity } from "./dom.js";
import { bytes } from "./format.js";
import { randomID } from "./ids.js";
import { addFiles, removeFile, uploadedFiles } from "./uploads.js";

export class Composer {
  #memo = new Memo();

  // The view has render() and toEnd().
  constructor(session, draft, view) {
    Object.assign(this, { session, draft, view });
    draft.onChange = () => {
      if (session.signal.aborted) return;
      // At once, or a key that came before the next frame would bring the old text back.
      if ($("text").value !== draft.text) $("text").value = draft.text;
      $("send").ariaDisabled = $("steer").ariaDisabled = draft.isSending ? "true" : null;
      view.render();
    };
    draft.onChange();
    $("text").oninput = () => {
      draft.text = $("text").value;
      draft.save();
    };
    $("text").onkeydown = guarded(async (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      await this.#send(false);
    });
    $("send").onclick = guarded((event) => isRepeat(event) || this.#send(false));
    $("steer").onclick = guarded((event) => isRepeat(event) || this.#send(true));
    this.#takeFiles();
  }

  #takeFiles() {
    $("attach").onclick = () => $("files").click();
    $("files").onchange = guarded(() => {
      const chosen = [...$("files").files];
      $("files").value = "";
      this.#attach(chosen);
    });
    $("session").onpaste = guarded((event) => {
      const { files, types } = event.clipboardData;
      // An office program puts a picture of the selection beside its text.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.#attach([...files]);
    });
    document.body.ondragover = (event) => {
      if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    };
    document.body.ondrop = guarded((event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.#attach([...event.dataTransfer.files]);
    });
  }

  #attach(files) {
    this.#checkOpen();
    addFiles(this.draft, files);
  }

  #checkOpen() {
    if (this.session.signal.aborted) throw new Error("Choose a session first.");
    if (this.session.isDeleted) throw new Error("This session was deleted. Start it anew to send to it.");
  }

  render() {
    const { draft } = this, status = this.session.status.value, isBusy = Boolean(status?.command);
    $("steer").hidden = !isBusy;
    $("send").textContent = draft.isSending ? "Sending…" : isBusy ? "Queue" : "Send";
    $("send").title = isBusy ? "Wait for a turn of its own" : "";
    fill($("attached"), draft.files.map((file) => this.#file(file)));
  }

  #file(file) {
    const isUploading = !file.attachment && !file.error;
    const element = this.#memo.get(identity(file), [isUploading, file.error], () =>
      h("span.file", {}, h("span.label", { title: file.name }, file.name), h("span.quiet", {}, bytes(file.size)),
        isUploading && h("progress", { ariaLabel: `Upload of ${file.name}` }), file.error && h("span.bad", {}, file.error),
        Object.assign(button("×", () => removeFile(this.draft, file), ".link.remove"), { ariaLabel: `Remove ${file.name}` })));
    if (isUploading) element.querySelector("progress").value = file.share;
    return element;
  }

  async #send(steer) {
    const { draft } = this, { text } = draft;
    if (draft.isSending) return;
    this.#checkOpen();
    draft.isSending = true;
    draft.onChange();
    try {
      const files = await uploadedFiles(draft);
      if (!text.trim() && !files.length) return;
      await this.#post({ text, steer, attachments: files.map((file) => file.attachment) });
      // What was typed or chosen meanwhile stays.
      if (draft.text.startsWith(text)) draft.text = draft.text.slice(text.length);
      draft.files = draft.files.filter((file) => !files.includes(file));
      this.view.toEnd();
    } finally {
      draft.isSending = false;
      draft.save();
    }
  }

  async #post(message) {
    const { draft } = this, content = JSON.stringify(message);
    if (draft.unsure?.content !== content) draft.unsure = { content, id: randomID(24) };
    draft.save();
    await this.session.post("messages", { id: draft.unsure.id, ...message });
    draft.unsure = null;
  }
}
