// The microphone, as the stream's 16 kHz PCM.

// Noise suppression and gain control would flatten what the voice says of a feeling.
const WANTED = { channelCount: 1, echoCancellation: true, noiseSuppression: false, autoGainControl: false };

/** Resolves to a function that closes it. */
export async function openMicrophone(onPiece) {
  if (!navigator.mediaDevices) {
    throw new Error("A browser gives the microphone only to localhost or HTTPS. You can still type.");
  }
  const media = await navigator.mediaDevices.getUserMedia({ audio: WANTED }).catch((error) => {
    throw new Error(`The microphone cannot be used (${error.message}). You can still type.`);
  });
  const context = new AudioContext({ sampleRate: 16000 });
  const close = () => {
    for (const track of media.getTracks()) track.stop();
    context.close();
  };
  try {
    await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
    const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    const capture = new AudioWorkletNode(context, "capture", options);
    capture.port.onmessage = ({ data }) => onPiece(data);
    context.createMediaStreamSource(media).connect(capture);
  } catch (error) {
    close();
    throw error;
  }
  return close;
}
