about: >-
  Taking control costs the safeguard state, and the bridge says so. After a push it keeps still all
  the same, and then takes back the gesture that it cut short.
robot: {echo: 0}
flags: --take-control
profile: children
steps:
  - arrives: 1
    expect: {log: safeguard state, gesture: keyframed, state: {tablet_page: true}}
  - fault: pushed
    during: reply
    after: 0.3
    expect: {order: [gesture_cut, said], state: {life: disabled, joints_astray: 0}}
  - fault: pushed
  - type: I won the lottery!
    during: step
    after: 0.6
