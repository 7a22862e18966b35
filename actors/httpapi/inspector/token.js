// The bearer token, which is kept for this tab alone.
import { ask, closeDialogs } from "./dialog.js";

const key = `quire-token ${location.pathname}`;
const isToken = (text) => /^[!-~]+$/.test(text);
let hasDeclined = false;

export const token = () => sessionStorage.getItem(key);
export const forgetToken = () => sessionStorage.removeItem(key);

// takeToken moves a token out of the address, where it would stay in the history.
export function takeToken() {
  // A token has no spaces, so a plus in it is a plus.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token")?.trim();
  if (given === undefined) return;
  const fragment = new URLSearchParams(location.hash.slice(1));
  fragment.delete("token");
  history.replaceState(null, "", `#${fragment}`);
  hasDeclined = false;
  if (!isToken(given)) {
    signIn("The token in that link is damaged.");
    return;
  }
  sessionStorage.setItem(key, given);
  closeDialogs();
}

// signIn tells the window of a new token with the event "signin".
export async function signIn(reason = "") {
  if (document.querySelector("dialog.sign-in[open]")) return;
  closeDialogs(); // or a second press of Enter would answer the one beneath
  const submit = (text) => {
    if (!isToken(text)) throw new Error("A token holds only printable ASCII, without spaces.");
    sessionStorage.setItem(key, text);
  };
  const text = `${reason} The token is in QUIRE_TOKEN, or was printed when the server started.`;
  hasDeclined = !(await ask({ title: "Bearer token", text, ok: "Sign in", value: "", type: "password", classes: ".sign-in", submit }));
  if (!hasDeclined) dispatchEvent(new Event("signin"));
}

// refused asks for another token. Once the user has declined, only a command of theirs asks again.
export function refused(sent, isCommand) {
  if (sent === token() && (isCommand || !hasDeclined)) signIn(sent ? "That token was refused." : "");
}
