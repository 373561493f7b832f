about: The robot's own dialogue answers too. The bridge does not take that for a person, and warns.
robot: {faults: built_in_dialogue, echo: 1}
flags: [--silence-ms, 900]
steps:
  - say: I like your hat.
    expect: {heard: like your hat, says: did not understand, log: Something else on the robot}
