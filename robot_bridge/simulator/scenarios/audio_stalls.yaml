about: The microphones fall silent until the bridge subscribes again.
steps:
  - fault: audio_stalls
    expect: {log: [audio has stalled, audio is back]}
  - say: Can you hear me now?
    expect: {heard: hear me now}
