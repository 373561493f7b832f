about: Over TLS with a login, and with half its services missing, a robot still talks and moves.
robot: {model: pepper-2.9, tls: true}
flags: [--password, nao]
steps:
  - say: I feel lonely today.
    expect:
      heard: lonely
      gesture: keyframed
      log: ["Going on without these services: ALAnimationPlayer, ALBasicAwareness"]
