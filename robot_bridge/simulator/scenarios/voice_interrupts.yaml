about: Speaking over the robot stops it, and the first word is not lost.
profile: profiles/brief.yaml
steps:
  - arrives: 1  # from its greeting, the bridge learns how loud the echo is
    expect: {says: robot, log: A voice or a touch interrupts}
  - type: Should I take a double dose of my heart pills?
    expect: {interrupted: true}
  - say: Sorry, I meant my vitamins.
    during: reply
    after: 0.5
    expect: {heard: "sorry, I meant", order: [person, cut, say]}
