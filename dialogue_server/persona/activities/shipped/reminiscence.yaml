# Our own wording. Old memories can be sad ones, so keep a person within reach.
name: reminiscence
description: About ten minutes of talk about earlier days.
steps:
  - say: I'd love to hear about when you were younger. You can say skip, or stop, at any time.
  - say: Where did you grow up?
  - talk: the place where you grew up
    turns: 4
    minutes: 4
  - say: What did you like to do for fun in those days?
  - talk: what you did for fun when you were young
    turns: 4
    minutes: 4
  - id: more
    ask: Would you like to talk about one more thing?
    choices: [yes, no]
  - branch: close
    when: more is no
  - branch: close
    when: more is unanswered
  - say: Is there a song, or a meal, that takes you back?
  - talk: a song or a meal that takes you back
    turns: 3
    minutes: 3
  - id: close
    ask: How did you find our talk?
    choices: [not enjoyable, all right, very enjoyable]
  - gesture: nod
  - say: That's all I wanted to ask. I liked hearing your stories.
