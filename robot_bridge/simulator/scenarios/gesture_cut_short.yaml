about: A robot that stops in the middle of an animation goes back to its standing posture.
robot: {echo: 0, faults: [old_grammar, tracking_mode_refused]}
steps:
  - arrives: 1
    expect: {gesture: Hey, state: {BasicAwareness: false}}
  - touch: head
    during: reply
    after: 0.3
    expect: {order: [touch, gesture_cut], state: {joints_astray: 0}}
