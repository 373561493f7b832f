about: Buffers double in size, and then come at three times the rate with nothing to say so.
steps:
  - fault: audio_buffer_changes
    expect: {log: 2730 samples}
  - fault: audio_rate_changes
    expect: {log: at 48000 Hz}
  - say: The weather is lovely today.
    expect: {heard: weather is lovely}
