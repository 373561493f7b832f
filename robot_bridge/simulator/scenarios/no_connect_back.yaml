about: >-
  Behind a firewall, neither audio nor callbacks arrive. The bridge names the address, polls for
  events, and still answers typing and the robot's own recogniser.
robot: {faults: [no_connect_back, invalid_signature]}
steps:
  - say: Hello.
    expect:
      heard: hello
      log: ["cannot connect back to tcp://127.0.0.1:", Receiving events by polling]
  - type: My cat ran away.
    expect: {heard: cat ran away, index: 2}
