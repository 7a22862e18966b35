// The files that a row refers to.
import { button } from "./actions.js";
import { download, withObjectURL } from "./api.js";
import { badge, h } from "./dom.js";
import { bytes } from "./format.js";

export const blobPath = (session, id) => session.path(`/blobs/${encodeURIComponent(id)}`);

export function drawFiles(session, { attachments }) {
  return attachments && h("div.files", {}, attachments.map((file) => {
    const name = file.filename || file.kind, path = blobPath(session, file.id);
    if (file.destination !== "quire:blob") return badge(name);
    return h("figure", {}, file.kind === "image" && picture(path, name), button(`${name} (${bytes(file.sizeBytes)})`, () => download(path, name), ".link"));
  }));
}

function picture(path, name) {
  const image = h("img", { alt: name });
  withObjectURL(path, (url) => (image.src = url)).catch((error) => image.replaceWith(h("p.bad", {}, `The picture could not be read: ${error.message}`)));
  return image;
}
