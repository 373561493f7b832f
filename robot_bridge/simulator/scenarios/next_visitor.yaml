about: >-
  Each visitor is greeted once and watched. One who is lost and found again is asked, and the
  next starts a fresh conversation.
profile: profiles/brief.yaml
steps:
  - arrives: 1
    expect: {says_once: robot that estimates feelings, order: [say, gaze], state: {tracking: Head}}
  - type: My name is Sam.
    expect: {index: 1}
  - leaves: 1
  - arrives: 2  # the same person, under a new number
    during: step
    expect: {order: gaze, says_once: are you the person, never_says: estimates feelings}
  - say: Yes, it is still me.
    expect: {turns: 0, says: Please go on}
  - type: I like trains.
    expect: {index: 3}
  - leaves: 2
  - pause: 3
  - arrives: 3
    expect: {says_once: robot that estimates feelings}
  - type: Good afternoon.
    expect: {index: 1}
