// A conversation's stream, opened again if it drops.

import { route, socket } from "./api.js";

const FINAL_CODES = { 4401: "revoked", 4404: "deleted", 4409: "replaced", 4410: "ended" };
const IDLE = 4408; // it gives up its place until there is something to send
const RETRY_MS = 2000;

export class Line {
  #socket;
  #unsent = [];
  #unheard = []; // typed words that have been sent, until the server says that it has them
  #closed = false;
  #resting = false;

  /** `onReturned` gets back any typed words that the server did not take. If it `greets`, the persona does. */
  constructor(sessionId, { onEvent, onState, onReturned }, greets) {
    Object.assign(this, { sessionId, onEvent, onState, onReturned });
    this.#open(!greets);
  }

  /** Typed words wait for the link. Sound and reports would be stale by then. */
  send(message) {
    if (this.#resting) this.#open();
    const isSound = message instanceof ArrayBuffer;
    const isOpen = this.#socket.readyState === WebSocket.OPEN;
    if (isOpen) this.#socket.send(isSound ? message : JSON.stringify(message));
    if (message.type === "text") (isOpen ? this.#unheard : this.#unsent).push(message);
  }

  /** Resolves once the stream is open. */
  async ready() {
    if (this.#resting) this.#open();
    const socket = this.#socket;
    if (socket.readyState === WebSocket.CONNECTING) {
      await new Promise((resolve) => ["open", "close"].forEach((kind) => socket.addEventListener(kind, resolve)));
    }
    if (socket.readyState !== WebSocket.OPEN) throw new Error("The server cannot be reached.");
  }

  close() {
    this.#closed = true;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  #open(resume = true) {
    if (this.#closed) return;
    this.#resting = false;
    this.#socket = Object.assign(socket(route`sessions/${this.sessionId}/stream?resume=${resume}`), {
      onopen: () => {
        for (const message of this.#unsent.splice(0)) this.send(message);
      },
      onmessage: ({ data }) => {
        const event = JSON.parse(data);
        if (event.type === "heard") this.#unheard.shift();
        if (event.type === "error") this.#giveBack(this.#unheard);
        this.onEvent(event);
      },
      onclose: ({ code }) => {
        this.#giveBack(this.#unheard, this.#unsent);
        this.#resting = code === IDLE;
        if (this.#resting) return;
        this.#closed = code in FINAL_CODES;
        this.onState(FINAL_CODES[code] ?? "lost");
        setTimeout(() => this.#open(), RETRY_MS);
      },
    });
  }

  #giveBack(...queues) {
    const texts = queues.flatMap((queue) => queue.splice(0)).map(({ text }) => text);
    if (texts.length) this.onReturned(texts.join(" "));
  }
}
