about: A bridge is killed with everything switched on. The next one puts back what both changed.
flags: --take-control
steps:
  - type: My cat ran away.
  - fault: bridge_crashes
    expect: {log: did not stop cleanly}
  - say: I hope she comes home.
    expect: {index: 2}
