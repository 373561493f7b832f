// Runs on the audio thread, and hands over the microphone's sound as 16-bit pieces of 20 ms.

const PIECE = 320;

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    piece = new Int16Array(PIECE);
    filled = 0;

    process([[samples = []]]) {
      for (const sample of samples) {
        this.piece[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
        if (this.filled === PIECE) {
          this.port.postMessage(this.piece.buffer);
          this.filled = 0;
        }
      }
      return true;
    }
  },
);
