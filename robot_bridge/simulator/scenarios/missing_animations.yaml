about: A NAO has no tablet, and this one lacks two animations too, and is set to French.
robot:
  model: nao
  language: French
  missing: [Gestures/Hey_1, Gestures/Hey_3]
  faults: old_grammar
steps:
  - arrives: 1
    expect:
      gesture: keyframed
      state: {recogniser_language: English}
      log: ["services: ALTabletService", "animations: Gestures/Hey_1, Gestures/Hey_3"]
