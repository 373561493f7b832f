about: "`subscriber()` raises Invalid signature, so events come by callback, and a touch interrupts."
robot: {faults: [invalid_signature, say_raises_when_stopped]}
steps:
  - type: Should I take a double dose of my heart pills?
    expect: {interrupted: true, log: [Invalid signature, Receiving events by callbacks]}
  - touch: head
    during: reply
    after: 0.3
    expect: {order: [touch, cut], never_says: pharmacist}
