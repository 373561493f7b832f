// Sounds played one after another: the robot's clauses in the server's voice, and recordings.

import { request, route } from "./api.js";

const WAV_HEADER = 44; // bytes

export class Voice {
  #context;
  #queue = Promise.resolve();
  #source = null;
  #era = 0; // whatever was queued before the last `stop` is dropped

  /** Resolves, once it is over, to whether it was played to the end. */
  say(text, { rate, pitch, volume }, onStart) {
    // Playing faster raises the pitch, so the speech is made slower by as much.
    return this.#enqueue(request("POST", route`speech`, { text, rate: Math.min(Math.max(rate / pitch, 0.5), 2) }), pitch, volume, onStart);
  }

  play(url) {
    return this.#enqueue(request("GET", url), 1, 1);
  }

  hold() {
    this.#context?.suspend();
  }

  resume() {
    this.#context?.resume();
  }

  stop() {
    this.#era += 1;
    this.#source?.stop();
    this.resume();
  }

  #enqueue(download, playbackRate, gain, onStart) {
    const context = (this.#context ??= new AudioContext());
    const era = this.#era;
    const sound = download.then(async (answer) => {
      const wav = await answer.arrayBuffer();
      // Words with no sound, such as an emoji, come as a file that a browser cannot decode.
      return wav.byteLength > WAV_HEADER ? context.decodeAudioData(wav) : context.createBuffer(1, 1, context.sampleRate);
    });
    const played = Promise.allSettled([sound, this.#queue]).then(async () => {
      if (era !== this.#era) return false;
      const buffer = await sound;
      const source = (this.#source = new AudioBufferSourceNode(context, { buffer, playbackRate }));
      source.connect(new GainNode(context, { gain })).connect(context.destination);
      source.start();
      onStart?.();
      await new Promise((resolve) => (source.onended = resolve));
      return era === this.#era;
    });
    this.#queue = Promise.allSettled([played, this.#queue]).then(() => {});
    return played;
  }
}
