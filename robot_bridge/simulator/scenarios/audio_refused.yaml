about: The robot cannot connect back at first. The bridge goes on asking, and is not left deaf.
robot: {faults: audio_refused_once}
steps:
  - pause: 1
    expect: {log: [cannot connect back, audio is back]}
  - say: Can you hear me now?
    expect: {heard: hear me now}
