about: The robot's link is reset and comes straight back, which is not worth a word.
steps:
  - fault: robot_link_drops
    expect: {log: The robot is back}
  - say: Are you still there?
    expect: {heard: still there, never_says: lost my connection}
