about: The fans suddenly grow five times louder. That is no turn, and a person is still understood.
steps:
  - fans: 0.02
  - pause: 6
    expect: {never: say}
  - say: It is warm in here today.
    expect: {heard: warm in here, index: 1}
