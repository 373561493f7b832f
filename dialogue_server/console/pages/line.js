// A conversation's stream, opened again if it drops.

import { route, socket } from "./api.js";

const FINAL_CODES = [4401, 4404, 4409, 4410]; // revoked, deleted, taken over, or ended by the operator
const IDLE = 4408; // it gives up its place until there is something to send
const RETRY_MS = 2000;

export class Line {
  #socket;
  #unsent = [];
  #closed = false;
  #resting = false;

  constructor(sessionId, { onEvent, onState }) {
    Object.assign(this, { sessionId, onEvent, onState });
    this.#open();
  }

  /** Typed words wait for the link. Sound and reports would be stale by then. */
  send(message) {
    if (this.#resting) this.#open();
    const isSound = message instanceof ArrayBuffer;
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(isSound ? message : JSON.stringify(message));
    else if (message.type === "text") this.#unsent.push(message);
  }

  close() {
    this.#closed = true;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  #open() {
    if (this.#closed) return;
    this.#resting = false;
    this.#socket = Object.assign(socket(route`sessions/${this.sessionId}/stream?resume=true`), {
      onopen: () => {
        this.onState("open");
        for (const message of this.#unsent.splice(0)) this.send(message);
      },
      onmessage: ({ data }) => this.onEvent(JSON.parse(data)),
      onclose: ({ code }) => {
        this.#resting = code === IDLE;
        if (this.#resting) return;
        this.#closed = FINAL_CODES.includes(code);
        this.onState(this.#closed ? "over" : "lost");
        setTimeout(() => this.#open(), RETRY_MS);
      },
    });
  }
}
