about: With loud fans and its own voice twice as loud as a person's, it never answers itself.
robot: {echo: 2, echo_tail: 0.5, fans: 0.015}
steps:
  - say: Should I take a double dose of my heart pills?
    expect: {interrupted: false, never: cut, log: Only a touch interrupts}
  - pause: 3
    expect: {never: say}
