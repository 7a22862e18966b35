// Ids: of commands, and of sessions as they are typed and linked to.
import { ask } from "./dialog.js";

const maxIDSize = 200;

export const randomID = (length) =>
  Array.from(crypto.getRandomValues(new Uint8Array(length / 2)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export const linkTo = (session) => `#${new URLSearchParams({ session })}`;

// checkID is stricter than the server: it also refuses what a browser cannot reach, or a person cannot see.
function checkID(id) {
  if (!/[^\s\p{Default_Ignorable_Code_Point}\u2800]/u.test(id)) throw new Error("An id needs a character that can be seen.");
  if (id === "." || id === "..") throw new Error(`A browser cannot put the id "${id}" in a path.`);
  if (/\p{Cc}/u.test(id) || !id.isWellFormed()) throw new Error("An id cannot hold a control character, or half of a character.");
  if (new TextEncoder().encode(id).length > maxIDSize) throw new Error(`An id has at most ${maxIDSize} bytes.`);
}

// askForSession opens the session that the user names, once prepare has succeeded with its id.
export function askForSession(question, prepare) {
  const submit = async (id) => {
    checkID(id);
    await prepare(id);
    location.hash = linkTo(id);
  };
  return ask({ ...question, submit });
}
