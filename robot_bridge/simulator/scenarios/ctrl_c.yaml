about: Ctrl-C in mid-sentence. Whenever a bridge stops, the robot must be as it was found.
flags: --take-control
steps:
  - arrives: 1
    expect: {says: robot}
  - fault: bridge_stops
    during: reply
    after: 0.5
    expect: {order: [cut], state: {life: disabled, awake: true}}
