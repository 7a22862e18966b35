// What has been typed or chosen for a session, and not yet sent. It outlasts a reload of the tab.
import { toast } from "./actions.js";

const prefix = `quire-draft ${location.pathname} `;
const drafts = new Map();

class Draft {
  text = "";
  files = []; // see uploads.js
  answers = {}; // what has been typed into the card of a waiting call, by the call's id
  unsure = null; // a message whose fate is unknown, to be sent again under the same id
  isNew = false; // the user has chosen to start a session of this id

  // The rest is not stored.
  isSending = false;
  onChange = () => {};
  #hasWarned = false;

  constructor(session) {
    this.session = session;
    Object.assign(this, JSON.parse(sessionStorage.getItem(prefix + session)));
    for (const file of this.files) if (!file.attachment) file.error = "A reload stopped its upload.";
  }

  get hasInput() {
    return Boolean(this.text) || this.files.length > 0 || Object.keys(this.answers).length > 0;
  }

  save() {
    const { text, answers, unsure, isNew } = this, key = prefix + this.session;
    const files = this.files.map(({ name, size, attachment }) => ({ name, size, attachment }));
    try {
      sessionStorage.removeItem(key);
      if (this.hasInput || isNew) sessionStorage.setItem(key, JSON.stringify({ text, files, answers, unsure, isNew }));
    } catch {
      if (!this.#hasWarned) toast("This draft is too large for the browser to keep through a reload.");
      this.#hasWarned = true;
    }
    this.onChange();
  }
}

export function draftOf(session) {
  if (!drafts.has(session)) drafts.set(session, new Draft(session));
  return drafts.get(session);
}

const storedKeys = () => Object.keys(sessionStorage).filter((key) => key.startsWith(prefix));

export const hasDrafts = () => storedKeys().some((key) => draftOf(key.slice(prefix.length)).hasInput);

export function forgetDrafts() {
  for (const key of storedKeys()) sessionStorage.removeItem(key);
}
