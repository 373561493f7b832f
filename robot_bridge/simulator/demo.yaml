steps:
  - say: Good morning, how are you today?
    expect: {heard: good morning, expression: attentive, safety: none}
  - say: My dog died last night, and I miss him so much.
    expect: {heard: dog died, expression: gentle, safety: none}
  - say: And then my boss shouted at me in front of everyone. I am so angry.
    expect: {heard: angry, expression: calm, safety: none}
  - say: But there is good news. I just found out that I got a new job!
    expect: {heard: new job, expression: joyful, safety: none}
  - say: Thank you for listening. Goodbye!
    expect: {heard: thank you, safety: none}
