# Our own wording. The breaths out are the longer, and no breath is held.
name: breathing
description: Three slow breaths, with a rating of calm before and after.
steps:
  - say: Let's take three slow breaths together. If you feel dizzy, or have had enough, just say stop.
  - id: calm-before
    ask: First, how calm do you feel?
    scale: [0, 10]
    labels: {0: not calm at all, 10: completely calm}
  - say: Sit comfortably, and let your shoulders drop.
  - pause: 3
  - gesture: soothe
  - say: Breathe in gently through your nose.
  - pause: 3
  - say: And slowly out.
  - pause: 5
  - gesture: soothe
  - say: In again.
  - pause: 3
  - say: And out, nice and slow.
  - pause: 5
  - gesture: soothe
  - say: One more breath in.
  - pause: 3
  - say: And let it all go.
  - pause: 5
  - id: calm-after
    ask: How calm do you feel now?
    scale: [0, 10]
    labels: {0: not calm at all, 10: completely calm}
  - say: That's the end of our breathing. You can do it by yourself whenever you like.
