// The address, which names the open session, and the buttons that belong to no session.
import { once } from "./actions.js";
import { ask, closeDialogs } from "./dialog.js";
import { $ } from "./dom.js";
import { draftOf, forgetDrafts, hasDrafts } from "./drafts.js";
import { askForSession, randomID } from "./ids.js";
import { markCurrent, refreshList } from "./list.js";
import { forgetToken, takeToken } from "./token.js";
import { View } from "./view.js";

let view = null;

function show() {
  closeDialogs("dialog:not(.sign-in)"); // they are about the session that was open
  takeToken();
  const id = new URLSearchParams(location.hash.slice(1)).get("session"), hadSession = Boolean(view);
  view?.close();
  $("session").hidden = $("panels").hidden = !id;
  $("welcome").hidden = Boolean(id);
  document.body.className = id ? "has-session" : "";
  document.title = id ? `${id} · Quire` : "Quire";
  view = id ? new View(id, refreshList) : null;
  if (hadSession && !view) $("sessions").focus();
  markCurrent(id);
}

function signOut() {
  forgetToken();
  forgetDrafts();
  history.replaceState(null, "", "#");
  location.reload(); // which leaves nothing of a session in the page
}

$("new").onclick = once(() => {
  const question = { title: "Id of the new session", text: "It is stored with its first message. An id that is in use opens that session.", ok: "Open" };
  return askForSession({ ...question, value: `session-${randomID(6)}` }, (id) => Object.assign(draftOf(id), { isNew: true }).save());
});
$("sign-out").onclick = once(() =>
  hasDrafts() ? ask({ title: "Sign out?", text: "What you have typed or attached and not sent is discarded.", ok: "Sign out", submit: signOut }) : signOut());
for (const id of ["open-panels", "close-panels"]) {
  $(id).onclick = () => $(document.body.classList.toggle("shows-panels") ? "close-panels" : "open-panels").focus();
}
addEventListener("hashchange", show);
addEventListener("signin", show);
show();
