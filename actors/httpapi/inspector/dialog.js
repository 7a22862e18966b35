// Dialogs. Each has an element of its own, so an answer can only go to the question that it was given under.
import { button, isRepeat } from "./actions.js";
import { h } from "./dom.js";

function open(selector, title, content) {
  const dialog = h(selector, { ariaLabel: title, onclose: () => dialog.remove() }, h("h2", {}, title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs(selector = "dialog") {
  for (const dialog of document.querySelectorAll(selector)) dialog.close();
}

// show is for something to read.
export function show(title, ...content) {
  const close = button("Close", (event) => isRepeat(event) || dialog.close());
  const dialog = open("dialog.wide", title, [h("div.content", {}, content), h("div.buttons", {}, close)]);
}

// ask has a field if it is given a value. It calls submit with the field's text, and stays open with
// the error if that fails. It returns whether submit has succeeded.
export function ask({ title, text, ok, submit, value, type = "text", classes = "" }) {
  const input = value !== undefined && h("input", { type, value, required: true, autocomplete: "off", spellcheck: false, ariaLabel: title });
  const problem = h("p.bad", { role: "alert" });
  const cancel = button("Cancel", (event) => isRepeat(event) || dialog.close());
  const confirm = h("button.primary", {}, ok);
  confirm.addEventListener("click", (event) => isRepeat(event) && event.preventDefault());
  const form = h("form", {}, h("p.quiet", {}, text), input, problem, h("div.buttons", {}, cancel, confirm));
  const dialog = open(`dialog${classes}`, title, form);
  if (input) input.select();

  let submitting = null;
  const attempt = async () => {
    try {
      await submit(input ? input.value.trim() : undefined);
      dialog.close();
      return true;
    } catch (error) {
      problem.textContent = error.message;
      submitting = null;
      return false;
    }
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    submitting ??= Promise.resolve().then(attempt);
  };
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(submitting ?? false)));
}
