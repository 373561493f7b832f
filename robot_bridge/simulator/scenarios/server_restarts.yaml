about: The server is killed and started again. The same conversation goes on.
profile: profiles/patient.yaml
steps:
  - say: I passed my driving test.
    expect: {index: 1}
  - fault: server_restarts
    expect: {log: in the same conversation}
  - say: Now I can drive to the sea.
    expect: {heard: drive to the, index: 2}
