about: The robot's own recogniser also hears a lone "no", and it is still one turn.
steps:
  - say: No.
    expect: {heard: no}
  - pause: 2
    expect: {never: say}
