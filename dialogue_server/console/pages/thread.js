// A conversation as its stream tells it: the stored turns, and the one under way.

const KEPT = 100; // turns; Review has the rest

/** Such a reply is erased with them, and nothing says so: it must be fetched again to be kept true. */
export const quotesMemories = (turn) => turn.memories?.length > 0;

export class Thread {
  #turns = new Map();
  #underWay = null;

  /** Call it before fetching the turns, and give what it returns to `recall`. */
  mark() {
    return new Set([...this.#turns.values(), this.#underWay]);
  }

  /** Turns that were fetched. Only what the stream has brought since the `mark` is newer. */
  recall(turns, mark = new Set()) {
    const newer = [...this.#turns.values()].filter((turn) => !mark.has(turn));
    this.#turns = new Map([...turns, ...newer].map((turn) => [turn.index, turn]));
    if (mark.has(this.#underWay)) this.#underWay = null;
  }

  replace(turn) {
    this.#turns.set(turn.index, turn);
  }

  /** Returns whether there is anything new to show. */
  take(event) {
    switch (event.type) {
      case "heard":
        if (event.text) this.#underWay = { heard: event.text, reply: "" };
        return true;
      case "affect":
        if (this.#underWay) this.#underWay.affect = event.affect;
        return true;
      case "proposed":
        this.#underWay = { ...event.turn, waiting: true };
        return true;
      case "say": {
        const turn = (this.#underWay ??= { heard: "", reply: "" });
        const reply = event.clause ? `${turn.reply} ${event.text}` : event.text;
        Object.assign(turn, { index: event.turn, reply, waiting: false, author: null });
        return true;
      }
      case "turn":
        this.#turns.set(event.turn.index, event.turn);
        this.#turns.delete(event.turn.index - KEPT);
        this.#underWay = null;
        return true;
      case "error":
        this.#underWay = null;
        return true;
      default:
        return false;
    }
  }

  get turns() {
    const stored = [...this.#turns.values()].sort((a, b) => a.index - b.index);
    if (!this.#underWay) return stored;
    const index = this.#underWay.index ?? (stored.at(-1)?.index ?? 0) + 1;
    const underWay = { timings_ms: {}, causes: [], ...this.#underWay, index, underWay: true };
    return [...stored.filter((turn) => turn.index !== index), underWay];
  }
}
