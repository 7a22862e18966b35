// Markdown as elements. The library only parses: no string is ever given to the browser as markup.
import { h } from "./dom.js";
import MarkdownIt from "./markdown-it.min.js";

const parser = new MarkdownIt({ html: false });

export function markdown(text) {
  const root = h("div.text.markdown");
  build(root, parser.parse(text, {}));
  return root;
}

function build(root, tokens) {
  const open = [root];
  for (const token of tokens) {
    if (token.hidden) continue; // the paragraphs of a tight list
    if (token.type === "inline") build(open.at(-1), token.children);
    else if (token.nesting === 0) open.at(-1).append(leaf(token));
    else if (token.nesting > 0) open.push(open.at(-1).appendChild(container(token)));
    else open.pop();
  }
}

function container(token) {
  if (token.tag === "a") return link(token.attrGet("href"));
  const element = h(token.tag);
  if (token.attrGet("start") !== null) element.start = token.attrGet("start");
  element.style.textAlign = token.attrGet("style")?.replace("text-align:", "") ?? "";
  return element;
}

function leaf(token) {
  switch (token.type) {
    case "code_inline":
      return h("code", {}, token.content);
    case "fence":
    case "code_block":
      return h("pre", {}, token.content);
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag);
    case "image": // to load it would tell its host whatever the model has put in the address
      return link(token.attrGet("src"), `[image: ${token.content || "no description"}]`);
    default:
      return token.content;
  }
}

// link goes only to the web or to mail, and shows its address on hover.
export function link(href, ...content) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return h("span", { title: href }, content);
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, content);
}
