# Our own wording. It is not a validated instrument, and diagnoses nothing.
name: mood-check
description: Five short questions on mood, sleep and company.
steps:
  - say: I have five short questions about how you've been. You can say skip, or stop, at any time.
  - id: mood
    ask: How is your mood today?
    scale: [0, 10]
    labels: {0: very low, 10: very good}
    grave: at most 3
  - id: enjoyment
    ask: This past week, how often have you enjoyed something?
    choices: [never, some days, most days, every day]
    grave: is never
  - id: lonely
    ask: And how often have you felt lonely?
    choices: [never, some days, most days, every day]
    grave: at least 2
  - id: sleep
    ask: Did you sleep well last night?
    choices: [yes, no]
  - id: wish
    ask: What would make today a little better?
  - branch: low
    when: mood at most 3
  - say: That was my last question.
  - branch: end
  - id: low
    gesture: comfort
  - say: That was my last question. Things sound hard just now, so please tell someone you trust how you feel.
