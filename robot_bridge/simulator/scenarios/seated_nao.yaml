about: A NAO that sits plays no standing animation, and moves only its head.
robot: {model: nao, posture: Sitting, echo: 0}
profile: profiles/brief.yaml
steps:
  - arrives: 1
    expect: {says: robot, never: gesture}
  - type: My dog died last night and I miss him so much.
