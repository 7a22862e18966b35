// The arguments of a call that awaits approval. An edit changes the characters of one field, and no others.
import { button } from "./actions.js";
import { fill, h } from "./dom.js";
import { fieldList, fieldsOf, isJSON } from "./fields.js";

const maxEditableFields = 200;
const unseen = /(?![\t\n\r]|\ufe0f)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu;

// editor returns the parts of a card, and calls onEdit with the JSON after each change.
export function editor(original, current, onEdit) {
  const body = h("div.editor"), warning = h("p.warn");
  let json = current, isRaw = false;
  const edited = (text) => {
    json = text;
    reset.hidden = json === original;
    onEdit(json);
  };
  const draw = () => {
    const fields = fieldsOf(json, maxEditableFields);
    fill(body, fields && !isRaw ? fieldEditors(json, fields, edited) : textArea("Arguments", json, edited));
    warning.textContent = warnings(fields ?? [{ path: "", text: json }]).join(" ");
    toggle.textContent = fields && !isRaw ? "Show as JSON" : "Show as fields";
    reset.hidden = json === original;
  };
  const toggle = button("", () => {
    if (!isJSON(json)) throw new Error("The arguments are not valid JSON.");
    isRaw = !isRaw;
    draw();
  }, ".link.raw");
  const reset = button("Undo your edits", () => {
    edited(original);
    draw();
    toggle.focus();
  }, ".link.undo");
  draw();
  return { body, warning, controls: [reset, toggle] };
}

function textArea(label, value, onEdit) {
  return h("textarea.arguments", { value, rows: 1, spellcheck: false, ariaLabel: label, oninput: ({ target }) => onEdit(target.value) });
}

function fieldEditors(json, fields, onEdit) {
  // pieces has the text before each field, then the field, and at last the rest.
  const pieces = fields.flatMap(({ start, end }, i) => [json.slice(fields[i - 1]?.end ?? 0, start), json.slice(start, end)]);
  pieces.push(json.slice(fields.at(-1).end));
  return fieldList(fields, ({ path, isString, text }, i) => {
    // A text area makes "\n" of every line end, so Windows' own are put back, and a mixture is left to the JSON.
    const lineEnd = text.includes("\r") ? "\r\n" : "\n";
    const input = textArea(path || "Arguments", text, (value) => {
      pieces[2 * i + 1] = isString ? JSON.stringify(value.replaceAll("\n", lineEnd)) : value;
      onEdit(pieces.join(""));
    });
    input.readOnly = input.value.replaceAll("\n", lineEnd) !== text;
    if (input.readOnly) input.title = "It has line ends of several kinds. Edit it as JSON.";
    return input;
  });
}

// warnings names what a reader would miss.
function warnings(fields) {
  const found = new Set(fields.flatMap(({ path, text }) => (path + text).match(unseen) ?? []));
  const codes = [...found].slice(0, 8).map((character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  const repeated = fields.find((field, i) => fields.findIndex((other) => other.path === field.path) < i);
  return [codes.length > 0 && `It has characters that cannot be seen: ${codes.join(", ")}.`, repeated && `It gives ${repeated.path} more than once.`].filter(Boolean);
}
