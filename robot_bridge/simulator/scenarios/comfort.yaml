about: A sad story and a glad one get different voices, eyes and gestures, and captions.
steps:
  - say: My dog died last night and I miss him so much.
    expect:
      heard: dog died
      emotion: [sad, devastated, lonely]
      expression: gentle
      gesture: keyframed
      eyes: "#40e0ff"
      tablet: [hearing, dog died, speaking]
      order: [person, eyes, say, gesture, said]
  - say: I just found out that I got a new job!
    expect: {heard: new job, expression: joyful, index: 2}
