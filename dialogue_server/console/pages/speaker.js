// The drawn Pepper's replies. A clause is shown as it is begun, so that what the person reads,
// what they hear and what is on record are the same.

import { call, route } from "./api.js";
import { toast } from "./dom.js";
import { Voice } from "./voice.js";

export class Speaker {
  #voice = new Voice();
  #begun = new Map(); // the clauses of each turn that has been spoken here
  #unspoken = new Set();
  #unsaid = 0;
  #behaviour = null;

  constructor(pepper, { onBegun }) {
    Object.assign(this, { pepper, onBegun });
  }

  get isSpeaking() {
    return this.#unsaid > 0;
  }

  /** The turn, with no more of its reply than has been begun. */
  asBegun = (turn) => {
    const reply = this.#begun.get(turn.index)?.join(" ") ?? turn.reply;
    return reply === turn.reply ? turn : { ...turn, reply, underWay: turn.underWay || this.isSpeaking };
  };

  async say(line, { turn, clause, text, behaviour }, aloud) {
    if (clause === 0) this.#begun.set(turn, []);
    const report = (state) => line.send({ type: "speaking", turn, clause, state });
    const begin = () => {
      this.#begun.get(turn)?.push(text);
      this.onBegun(text);
    };
    const showOnly = () => {
      begin();
      this.pepper.express(behaviour);
      report("finished");
      if (this.#unspoken.has(turn)) return;
      this.#unspoken.add(turn);
      const played = { gestures: behaviour.gesture ? [behaviour.gesture] : [], spoken: false };
      call("PUT", route`sessions/${line.sessionId}/turns/${turn}/played`, played).catch(() => this.#unspoken.delete(turn));
    };
    // A browser makes no sound until the page has been clicked or typed in.
    if (!aloud || navigator.userActivation?.hasBeenActive === false) return showOnly();
    const onStart = () => {
      begin();
      this.pepper.speak((this.#behaviour = behaviour));
      report("started");
    };
    this.#unsaid += 1;
    try {
      if (await this.#voice.say(text, behaviour.voice, onStart)) report("finished");
    } catch {
      showOnly();
      toast("The voice has failed, so the reply is only shown.", true);
    } finally {
      this.#unsaid -= 1;
      if (!this.#unsaid) this.pepper.speak(null);
    }
  }

  hold() {
    this.#voice.hold();
    this.pepper.speak(null);
  }

  resume() {
    this.#voice.resume();
    this.pepper.speak(this.isSpeaking ? this.#behaviour : null);
  }

  stop() {
    this.#voice.stop();
    this.pepper.speak(null);
  }

  forget(index) {
    this.#begun.delete(index);
  }

  /** For another conversation. */
  reset() {
    this.stop();
    this.#begun.clear();
    this.#unspoken.clear();
  }
}
