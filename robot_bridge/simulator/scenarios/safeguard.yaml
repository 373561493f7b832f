about: A change of state resets the abilities, which are set again. In safeguard nothing moves.
steps:
  - fault: life_changes
    seconds: 0.5
    expect: {state: {AutonomousBlinking: false}}
  - fault: safeguard
    seconds: 6
  - type: I won the lottery!
    during: step
    after: 1
