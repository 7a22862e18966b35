// JSON as a list of fields, in which a string reads as its text. It works on the JSON's own
// characters, because to parse and print it would hide a repeated key, and round a long number.
import { button } from "./actions.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { clipped, preformatted } from "./text.js";

const pageFields = 500;
const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],]|[^\s{}[\],:"]+/g;

export function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

// fieldsOf returns each value that holds no other, as {path, start, end, isString, text}.
// It returns null for what is not JSON, or has too many.
export function fieldsOf(json, most = Infinity) {
  if (!isJSON(json)) return null;
  const fields = [];
  const steps = []; // an index in an array, a key in an object, or null where a key comes next
  for (const { 0: token, index: start } of json.matchAll(tokens)) {
    const last = steps.length - 1;
    if (token === "{" || token === "[") steps.push(token === "[" ? 0 : null);
    else if (token === "}" || token === "]") steps.pop();
    else if (token === ",") steps[last] = typeof steps[last] === "number" ? steps[last] + 1 : null;
    else if (steps[last] === null) steps[last] = JSON.parse(token);
    else {
      const isString = token.startsWith('"');
      fields.push({ path: pathOf(steps), start, end: start + token.length, isString, text: isString ? JSON.parse(token) : token });
      if (fields.length > most) return null;
    }
  }
  return fields;
}

function pathOf(steps) {
  const name = (step) => (typeof step === "string" && /^[\p{L}\p{N}_$-]+$/u.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`);
  return steps.map(name).join("").replace(/^\./, "");
}

export function readable(json) {
  const fields = fieldsOf(json);
  return fields ? drawFields(fields) : clipped(json, preformatted);
}

function drawFields(fields) {
  const rest = fields.slice(pageFields);
  const more = rest.length > 0 && button(`Show more (${plural(rest.length, "field")} left)`, () => more.replaceWith(drawFields(rest)), ".link");
  const value = ({ text }) => clipped(text, (part) => h("pre", {}, part)) ?? h("pre");
  return h("div", {}, fieldList(fields.slice(0, pageFields), value), more);
}

export function fieldList(fields, drawValue) {
  return h("dl.fields", {}, fields.map((field, i) => {
    const lines = field.text.trimEnd().split("\n").length;
    return [h("dt", {}, field.path, lines > 5 && h("div", {}, plural(lines, "line"))), h(field.isString ? "dd" : "dd.literal", {}, drawValue(field, i))];
  }));
}
