// Reading is the answer to one GET. A failure is kept beside the last value, and the read is tried again.
import { isLasting } from "./api.js";
import { coalesce } from "./timing.js";

const retryTime = 1500;

export class Reading {
  value = null;
  error = null;
  #started = 0;
  #shown = 0;
  #retry;

  // The owner has a signal, which ends the reading, and changed(). Reads follow each other after at least pause.
  constructor(owner, get, pause) {
    Object.assign(this, { owner, get });
    this.refresh = coalesce(() => this.read(), pause);
  }

  async read() {
    if (this.owner.signal.aborted) return;
    const number = ++this.#started;
    let { value } = this, error = null;
    try {
      value = await this.get();
    } catch (failure) {
      error = failure;
    }
    if (number < this.#shown) return; // a later read has overtaken it
    this.#shown = number;
    Object.assign(this, { value, error });
    clearTimeout(this.#retry);
    if (error && !isLasting(error)) this.#retry = setTimeout(this.refresh, retryTime);
    this.owner.changed();
  }

  forget() {
    clearTimeout(this.#retry);
    this.#shown = ++this.#started;
    this.value = this.error = null;
  }
}
