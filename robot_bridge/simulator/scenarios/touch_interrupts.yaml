about: A touch of the head stops voice and gesture, and the record holds only what was begun.
steps:
  - type: Should I take a double dose of my heart pills?
    expect: {interrupted: true, reply: medical advice}
  - touch: head
    during: reply
    after: 0.3
    expect: {order: [touch, cut], never_says: pharmacist}
  - say: Never mind that.
    expect: {heard: never mind, index: 2}
