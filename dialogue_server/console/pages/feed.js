// News of every live conversation, over a socket that opens again whenever it falls silent.

import { route, socket } from "./api.js";
import { fill } from "./dom.js";
import { showOut } from "./pulse.js";

const SILENT_MS = 6000; // the server sends its roster every second
const RETRY_MS = 1500;
const REVOKED = 4401;

export class Feed {
  #listeners = [];

  constructor(status) {
    this.status = status;
    this.#open();
  }

  /** The kinds are the server's, and "joined" each time that the socket opens. */
  on(kind, listener) {
    this.#listeners.push([kind, listener]);
  }

  #tell(news) {
    for (const [kind, listener] of this.#listeners) if (kind === news.type) listener(news);
  }

  #open() {
    const link = socket(route`watch`);
    const lose = (closing) => {
      if (closing?.code === REVOKED) return showOut();
      clearTimeout(watchdog);
      link.onopen = link.onmessage = link.onclose = null;
      link.close();
      this.#show(false, "⚠ No link to the server: alerts cannot arrive");
      setTimeout(() => this.#open(), RETRY_MS);
    };
    let watchdog = setTimeout(lose, SILENT_MS);
    link.onclose = lose;
    link.onopen = () => {
      this.#show(true, "● Server connected");
      this.#tell({ type: "joined" });
    };
    link.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(lose, SILENT_MS);
      this.#tell(JSON.parse(data));
    };
  }

  #show(connected, text) {
    this.status.className = connected ? "connected" : "lost";
    if (this.status.textContent !== text) fill(this.status, text);
  }
}
