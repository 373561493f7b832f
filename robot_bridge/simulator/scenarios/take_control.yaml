about: With Autonomous Life off, the built-in dialogue stays silent and the gaze still follows.
robot: {faults: built_in_dialogue}
flags: --take-control
profile: children
steps:
  - say: I am scared of the dark.
    expect:
      expression: reassuring
      gesture: keyframed
      never_says: did not understand
      state: {life: disabled, awake: true, BasicAwareness: true}
