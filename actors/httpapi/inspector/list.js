// The list of sessions: the latest first, searched, or only those that wait for a person.
import { button } from "./actions.js";
import { json } from "./api.js";
import { $, Memo, badge, fill, h } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { describeState, money, when } from "./format.js";
import { linkTo } from "./ids.js";
import { coalesce } from "./timing.js";
import { signIn, token } from "./token.js";

const pageSize = 100;
const waitingStates = ["awaiting_approval", "awaiting_result"];
const memo = new Memo();
let current = null;
let onlyWaiting = false;
let pages = []; // for each page beyond the first, up to the one shown: the "after" of each state that has more
let asked = 0; // counts the changes to what is asked for

async function find(filter) {
  const read = (more) => json(`v1/sessions?${new URLSearchParams({ limit: pageSize, ...filter, ...more })}`);
  try {
    return await read({ order: "recent" });
  } catch (error) {
    // Without an index, or leave to use it, there is still the list by id.
    if (![403, 501].includes(error.status) || filter.state) throw error;
    return read({});
  }
}

// readPage joins a page of each state, as the server takes one at a time. The empty state is any.
async function readPage(cursors, search) {
  const found = await Promise.all(cursors.map(([state, after]) => find({ state, after, search })));
  const sessions = found.flatMap((page) => page.sessions);
  if (found.length > 1) sessions.sort((a, b) => Date.parse(b.activeAt) - Date.parse(a.activeAt));
  return { sessions, next: cursors.map(([state], i) => [state, found[i].next]).filter(([, after]) => after) };
}

const firstPage = (states) => states.map((state) => [state, ""]);

function entry(info) {
  const { id, title, labels = {}, usage, parent } = info, isCurrent = id === current;
  const [state, look] = describeState(info.state ?? (info.unfinished ? "running" : "idle"));
  return memo.get(`entry ${id}`, [info, isCurrent], () => {
    const facts = [when(info.activeAt ?? info.updatedAt), usage?.cost && `cost ${money(usage.cost)}`, parent && "subagent"];
    const element = h("a.entry", { href: linkTo(id), title: id, ariaCurrent: isCurrent ? "page" : null },
      h("span.label.name", {}, title || id), title && h("span.label.quiet", {}, id),
      h("span.line", {}, state !== "idle" && badge(state, look), h("span.quiet.facts", {}, facts.filter(Boolean).join(" · "))),
      Object.keys(labels).length > 0 && h("span.label.quiet", {}, Object.entries(labels).map((label) => label.join(":")).join("  ")));
    element.dataset.focus = `entry ${id}`;
    return element;
  });
}

function turnTo(next) {
  pages = next;
  asked++;
  $("sessions").scrollTop = 0;
  refreshList();
}

function drawPage({ sessions, next }) {
  const hasMore = next.length > 0;
  const none = hasMore ? "None so far. The next page searches further." : onlyWaiting ? "Nothing waits for a person." : "No sessions.";
  return [
    sessions.map(entry), !sessions.length && h("p.empty", {}, none),
    memo.get("pages", [pages, next], () => h("div.buttons", {},
      pages.length > 0 && button("Previous", () => turnTo(pages.slice(0, -1))), hasMore && button("Next", () => turnTo([...pages, next]), ".next"))),
  ];
}

const drawFailure = ({ message, status }) => memo.get("failure", message, () =>
  [h("p.empty", {}, message), status === 401 && button("Sign in", () => signIn(), ".earlier")]);

export const refreshList = coalesce(async () => {
  const question = asked, cursors = pages.at(-1) ?? firstPage(onlyWaiting ? waitingStates : [""]);
  const content = await readPage(cursors, $("find").value).then(drawPage, drawFailure);
  if (question === asked) keepingFocus(() => fill($("sessions"), content));
  $("sign-out").hidden = !token();
  const waiting = await readPage(firstPage(waitingStates), "").catch(() => null);
  $("waiting-count").textContent = waiting ? `${waiting.sessions.length}${waiting.next.length > 0 ? "+" : ""}` : "";
}, 150);

export function markCurrent(id) {
  current = id;
  refreshList();
}

function filter(wanted) {
  onlyWaiting = wanted;
  $("all").ariaPressed = !wanted;
  $("waiting").ariaPressed = wanted;
  turnTo([]);
}

$("all").onclick = () => filter(false);
$("waiting").onclick = () => filter(true);
$("find").oninput = () => turnTo([]);
setInterval(() => document.hidden || refreshList(), 5000);
