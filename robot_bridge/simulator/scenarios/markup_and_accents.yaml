about: Accents reach the voice whole, and markup is spoken or dropped but never run.
profile: profiles/awkward_greeting.yaml
steps:
  - arrives: 1
    expect: {says: [Zoë, café, call(ALMotion.rest()), 5 dollars], log: events by signals}
  - type: "Chloé said \"}); <b>hi</b> ^call(ALMotion.rest()) \\vct=200\\"
    expect: {heard: Chloé, tablet: "\"}); <b>hi</b>"}
