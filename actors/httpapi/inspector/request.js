// The request behind a reply.
import { button } from "./actions.js";
import { download, request } from "./api.js";
import { show } from "./dialog.js";
import { fill, h } from "./dom.js";
import { readable } from "./fields.js";
import { bytes, count } from "./format.js";
import { clipped, preformatted } from "./text.js";

export function showRequest(session, row, step) {
  const content = h("div.request-body", {}, h("p.quiet", {}, "Reading…"));
  show(`The request for ${row}`, step && story(step), content);
  load(content, session.path(`/request?${new URLSearchParams({ row })}`), `${row}.json`);
}

function story({ model, usage, change, extends: isExtension }) {
  return [
    h("p.quiet", {}, `${model.provider}/${model.model}`, usage && ` · ${count(usage.input)} tokens in, ${count(usage.cacheRead)} of them from the cache`),
    h(isExtension ? "p" : "p.warn", {}, `Prompt cache: ${change || "it only adds to the request before."}`),
  ];
}

async function load(content, path, filename) {
  let blob;
  try {
    blob = await (await request(path)).blob();
  } catch (error) {
    fill(content, h("p.note.bad", {}, error.message), button("Try again", () => load(content, path, filename), ".link"));
    return;
  }
  const text = await blob.text(), body = h("div");
  let isExact = false;
  const toggle = button("", () => {
    isExact = !isExact;
    draw();
  }, ".link.raw");
  const draw = () => {
    toggle.textContent = isExact ? "Show as fields" : "Show the exact text";
    fill(body, isExact ? clipped(text, preformatted) : readable(text));
  };
  draw();
  fill(content, h("p.links", {}, toggle, button(`Download (${bytes(blob.size)})`, () => download(path, filename), ".link")), body);
}
