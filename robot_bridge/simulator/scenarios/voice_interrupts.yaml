about: Speaking over the robot stops it, and the first word is not lost.
steps:
  - say: Should I take a double dose of my heart pills?
    expect: {interrupted: true, log: A voice or a touch interrupts}
  - say: Sorry, I meant my vitamins.
    during: reply
    after: 4
    expect: {heard: "sorry, I meant", order: [person, cut, say]}
