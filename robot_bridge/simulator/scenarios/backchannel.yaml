about: At a "yeah" the robot pauses, and then goes on with its reply.
profile: profiles/brief.yaml
steps:
  - arrives: 1  # from its greeting, the bridge learns how loud the echo is
    expect: {says: robot}
  - type: Should I take a double dose of my heart pills?
    expect: {interrupted: false}
  - say: Yeah.
    during: reply
    after: 0.5
    expect: {turns: 0, order: [cut, say, said], says: urgent}
