about: Each visitor is greeted once and watched, and the second starts a fresh conversation.
profile: profiles/brief.yaml
steps:
  - arrives: 1
    expect: {says_once: robot that estimates feelings, order: [say, gaze], state: {tracking: Head}}
  - type: My name is Sam.
    expect: {index: 1}
  - leaves: 1
  - arrives: 2  # the same person, lost and found again
    during: step
    expect: {order: gaze, never: say}
  - leaves: 2
  - pause: 3
  - arrives: 3
    expect: {says_once: robot that estimates feelings}
  - type: Good afternoon.
    expect: {index: 1}
