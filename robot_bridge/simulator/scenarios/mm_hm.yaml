about: A listener's hum does not stop the robot, and is no turn.
profile: profiles/brief.yaml
steps:
  - arrives: 1  # from its greeting, the bridge learns how loud the echo is
    expect: {says: robot, log: A voice or a touch interrupts}
  - type: Should I take a double dose of my heart pills?
    expect: {interrupted: false}
  - hum: 0.6
    during: reply
    after: 0.5
    expect: {never: cut}
