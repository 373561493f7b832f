about: At a "yeah" the robot pauses, and then goes on with its reply.
steps:
  - say: Should I take a double dose of my heart pills?
    expect: {interrupted: false}
  - say: Yeah.
    during: reply
    after: 4
    expect: {turns: 0, order: [cut, say, said], says: urgent}
