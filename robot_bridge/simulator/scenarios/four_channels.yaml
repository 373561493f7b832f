about: The robot ignores the format that was asked for, and sends all four microphones at 48 kHz.
robot: {faults: late_preferences}
steps:
  - say: I went for a long walk.
    expect: {heard: long walk, log: 4 channel(s)}
