# Model-written, and chosen on validation turns. By a turn's meaning:
#   opening: the reply's first words, which the model completes
#   note: what the model is told when there is no opening, or it was used lately
#   follow_ups: one takes the place of its second sentence
# The meaning is sometimes wrong, so nothing that is spoken may assume a death, an age or a fault.
grief:
  opening: You must miss
  note: They miss someone, who may have died.
  follow_ups:
    - I'd like to hear more, if you feel like talking.
    - Is there a memory you'd like to share?
    - Little things can bring it all back.
    - It takes a lot of getting used to.
    - What comes back to you most?
fading:
  opening: It must be so hard to see
  note: Someone they love is slipping away through illness.
  follow_ups:
    - How are you bearing up yourself?
    - I can hear how much you care.
    - Is there someone who helps you with it all?
confused:
  note: They are confused and uneasy. Comfort them.
  follow_ups:
    - I'm here with you, so tell me all about it.
    - There's no hurry, and I'd like to hear about it.
sarcasm:
  opening: You sound fed up about
  note: "That is sarcasm: they are fed up."
  follow_ups:
    - I don't blame you.
    - What's the worst part of it?
    - That would get to anyone.
diminished:
  opening: It must be hard, after
  note: They have lost standing, and it hurts.
  follow_ups:
    - What do you miss most from before?
    - That sort of thing can really knock you.
    - That's a big change to live with.
excluded:
  opening: It must hurt when
  note: They are being left out, and it hurts.
  follow_ups:
    - You deserve to be treated better than that.
    - Is there anyone there who is kind to you?
    - Have you been able to tell anyone else?
lonely:
  opening: It must be lonely when
  note: They are lonely.
  follow_ups:
    - Who would you most like to hear from?
    - I'm glad you told me.
    - Is there anyone you'd like to see more of?
masking:
  note: They say it's fine, but they are hurt.
  follow_ups:
    - It's all right to mind.
    - You don't have to put a brave face on it with me.
ashamed:
  follow_ups:
    - I don't think any less of you.
    - It can't have been easy to tell me.
guilty:
  follow_ups:
    - It shows how much you care.
    - It sounds as if it's been weighing on you.
avoiding:
  note: That is an excuse. They are dreading going.
  follow_ups:
    - What would make it easier to face?
    - What's the part you dread most?
worried:
  follow_ups:
    - Which part is on your mind most?
    - Have you been able to talk to anyone about it?
    - It's a lot to have on your mind.
home_strife:
  follow_ups:
    - It's upsetting when things are tense at home.
    - How are you doing, in the middle of it all?
homesick:
  opening: You must miss
  note: They miss home, or people far away.
  follow_ups:
    - What do you miss most?
    - It's hard being so far away.
heartbroken:
  follow_ups:
    - How have you been holding up?
    - It hurts because it mattered.
    - Is there someone you can lean on just now?
drained:
  follow_ups:
    - Is there anyone who could take some of it off you?
    - When did you last get a real break?
worthless:
  note: They are too hard on themselves. Disagree kindly.
  follow_ups:
    - What's made you feel that way?
    - I'm sorry you're feeling so low about yourself.
bittersweet:
  opening: You can be glad for
  note: They are glad and sad at once.
attached:
  opening: I'm glad you like talking
  note: "Your task now: say you enjoy your talks, and ask who else they could talk to."
  follow_ups:
    - I'd like you to have people to turn to as well.
    - Who else do you enjoy being with?
    - You deserve good company, and not only a robot.
hurting:  # in no one clear way
  note: This hurts them.
  follow_ups:
    - How has that been for you?
    - Do you want to tell me more?
    - I'm listening, if you want to go on.
asks_promise:
  opening: I don't know, but I can hear how much you
  note: "Your task now: say kindly that you don't know."
asks_joke:
  opening: Why did the
  note: "Your task now: tell a short joke."
