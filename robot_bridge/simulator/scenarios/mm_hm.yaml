about: A listener's hum does not stop the robot, and is no turn.
steps:
  - say: Should I take a double dose of my heart pills?
    expect: {interrupted: false, log: A voice or a touch interrupts}
  - hum: 0.6
    during: reply
    after: 4
    expect: {never: cut}
