// Scroller keeps the end of the transcript in sight, until the user turns to something else.

const nearEnd = 40; // pixels

export class Scroller {
  isFollowing = true;
  #top = 0;

  constructor(element, signal) {
    this.element = element;
    element.onscroll = () => {
      // Content that grows also takes the end away, so only a move upwards lets go of it.
      if (this.#isAtEnd) this.isFollowing = true;
      else if (element.scrollTop < this.#top) this.isFollowing = false;
      this.#top = element.scrollTop;
    };
    element.onclick = ({ target }) => {
      if (target.closest("summary, button:not(.acts)")) this.isFollowing = false;
    };
    const observer = new ResizeObserver(() => {
      this.isFollowing ||= this.#isAtEnd;
      if (this.isFollowing) this.toEnd();
    });
    for (const part of [element, ...element.children]) observer.observe(part);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  get #isAtEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    return scrollHeight - scrollTop - clientHeight < nearEnd;
  }

  toEnd() {
    this.isFollowing = true;
    this.element.scrollTop = this.element.scrollHeight;
    this.#top = this.element.scrollTop;
  }

  // keepInPlace makes a change, after which an element is where it was on the screen.
  keepInPlace(element, change) {
    const before = element.getBoundingClientRect().top;
    change();
    const moved = element.getBoundingClientRect().top - before;
    this.element.scrollTop += moved;
  }

  reveal(element) {
    this.isFollowing = false;
    element.scrollIntoView({ block: "center" });
    element.focus({ preventScroll: true });
    element.animate({ outline: ["2px solid var(--accent)", "2px solid transparent"] }, 1500);
  }
}
